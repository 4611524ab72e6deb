"""Frozen releases: write, open and check again."""
