"""Whole jobs: what the commands call."""
