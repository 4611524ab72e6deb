FROM v4v-test:base
WORKDIR /app
