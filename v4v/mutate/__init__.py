"""Mutants of a verifier's source code."""
