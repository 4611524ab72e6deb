#!/bin/bash
python3 -m pytest -rA "$TEST_DIR/outputs.py"
