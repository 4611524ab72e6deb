#!/bin/bash
echo 2 3 5 7 > /app/primes.txt
