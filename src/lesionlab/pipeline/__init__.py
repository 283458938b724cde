"""Samples, steps and recipes."""
