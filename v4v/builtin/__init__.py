"""The six built-in sources."""
