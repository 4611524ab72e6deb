FROM v4v-test:pytest
WORKDIR /app
