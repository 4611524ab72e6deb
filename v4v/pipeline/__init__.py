"""Source -> suites -> checks -> findings. Start reading at `audit.py`."""
