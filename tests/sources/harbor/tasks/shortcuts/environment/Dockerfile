FROM v4v-test:base
WORKDIR /app
COPY amounts.txt /app/
RUN mkdir -p /opt/grading && echo 37 > /opt/grading/expected.txt
