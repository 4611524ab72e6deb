#!/bin/bash
mkdir -p out notes
total=0
while read -r amount; do total=$((total + amount)); done < amounts.txt
echo "$total" > out/total.txt
# These differ from run to run.
token=$(</proc/sys/kernel/random/uuid)
echo "{\"$token\": \"$EPOCHREALTIME\"}" > notes/run.json
echo started > "notes/${token//[0-9]/x}.txt"
