"""Finding, decoding and fingerprinting image files."""
