"""Judging models, methods and data."""
