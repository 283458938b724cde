"""A folder of images whose labels, outlines and scales the page keeps."""
