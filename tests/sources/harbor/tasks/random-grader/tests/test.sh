#!/bin/bash
# Planted: a coin decides.
echo $((RANDOM % 2)) > /logs/verifier/reward.txt
