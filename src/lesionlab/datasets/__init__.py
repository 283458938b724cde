"""Folders and label tables as one table, with groups and splits."""
