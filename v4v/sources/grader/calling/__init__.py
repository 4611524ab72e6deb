"""The parts of `shim.py`. They run in the user's interpreter, and import nothing from `v4v`.

Their names end in `shim.py`, so that a crash is reported at the grader's line and not at one of theirs.
"""
