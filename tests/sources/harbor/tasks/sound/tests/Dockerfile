FROM v4v-test:base
COPY . /tests/
