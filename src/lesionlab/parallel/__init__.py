"""Spreading work over cores."""
