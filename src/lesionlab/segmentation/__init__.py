"""Algorithms that outline a lesion, or the skin, without a trained model."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
