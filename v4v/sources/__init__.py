"""Families of tasks, each with one reference verifier."""
