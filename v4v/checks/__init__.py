"""The six checks. Each is `check(suites, context)`, and `table.py` lists them."""
