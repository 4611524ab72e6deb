"""The six checks. Each is `check(suites, bench)`, and returns an outcome for each task id."""
