"""Running a model or an algorithm on images."""
