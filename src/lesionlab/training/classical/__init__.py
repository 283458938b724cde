"""Classifiers that train without PyTorch."""
