#!/bin/bash
cd /tests
if python3 -m unittest outputs; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
