"""The model file and the code that runs it."""
