"""Checking a data set before anything is trained."""
