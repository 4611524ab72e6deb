#!/bin/bash
# Sound: it reads only the result, in a container that the solver never touches.
if python3 -S /tests/check.py; then echo 1; else echo 0; fi > /logs/verifier/reward.txt
