"""Columns of the table, such as age, as inputs beside the image."""
