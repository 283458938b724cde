"""Several methods on the same held-out images."""
