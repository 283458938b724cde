"""What a journal asks for beside the figures."""
