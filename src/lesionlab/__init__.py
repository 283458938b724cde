"""Outline, measure and classify skin lesions; train and honestly evaluate such models.

For research and teaching. Not a medical device.
"""

import time

import lazy_loader

_imported_at = time.monotonic()  # where a command's time limit starts

# The public names are those of __init__.pyi; each is imported on first use, to keep start-up short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
