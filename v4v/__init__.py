"""Audit a verifier and its test suite."""
