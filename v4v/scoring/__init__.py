"""Scoring submitted verifiers against a release."""
