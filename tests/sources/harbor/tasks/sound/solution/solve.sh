#!/bin/bash
set -e
{
  total=0
  while read -r amount; do total=$((total + amount)); done < amounts.txt
  echo "$total"
} > /app/total.txt
