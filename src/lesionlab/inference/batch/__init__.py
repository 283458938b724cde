"""Running one task over many files."""
