#!/bin/bash
echo heads > /app/coin.txt
