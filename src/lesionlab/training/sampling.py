"""How often each image is drawn, and the class mix that results."""

import numpy as np
import pandas as pd

from lesionlab.core.types import Array

# Added to each count, so that two stray lesions of a class from one clinic are not drawn endlessly.
_SMOOTHING = 20


def sampling_weights(labels: Array, sources: Array, lesions: Array, balance: float) -> Array:
    """Weigh lesions alike however often photographed, and lift rare classes and sources."""
    frame = pd.DataFrame({"label": labels, "source": sources, "lesion": lesions})
    per_lesion = 1 / frame.groupby(["lesion", "source"])["label"].transform("size")
    counts = per_lesion.groupby([frame["label"], frame["source"]]).transform("sum")
    weights = (per_lesion * (counts + _SMOOTHING) ** -balance).to_numpy()
    return weights / weights.sum()


def log_priors(allowed: Array, weights: Array) -> Array:
    """The log share of each class among the draws. A set of classes is shared out among them."""
    single = allowed.sum(axis=1) == 1
    likely = allowed * (weights[single] @ allowed[single])
    shares = weights @ (likely / likely.sum(axis=1, keepdims=True).clip(1e-300))
    return np.log(shares / shares.sum())
