"""Suites -> checks -> findings. Start reading at `orchestrator.py`."""
