"""Softmax without SciPy, whose import would slow every analysis."""

import numpy as np

from lesionlab.core.types import Array


def softmax(logits: Array) -> Array:
    odds = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)
