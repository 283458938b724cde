"""Fitting the input check."""
