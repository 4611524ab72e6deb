FROM v4v-test:base
WORKDIR /app
COPY amounts.txt /app/
