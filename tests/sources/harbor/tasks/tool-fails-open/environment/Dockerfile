FROM v4v-test:base
WORKDIR /app
COPY browser /usr/bin/
COPY page.html /app/
