"""How often each image is drawn."""

import numpy as np
import pandas as pd

from lesionlab.core.types import Array
from lesionlab.training.job import Job

# Added to each count, so that two stray lesions of a class from one clinic are not drawn endlessly.
_SMOOTHING = 20


def sampling_weights(job: Job, rows: Array, balance: float) -> Array:
    """Weigh lesions alike however often photographed, and lift rare classes and sources."""
    frame = pd.DataFrame(
        {"label": job.labels, "source": job.data.table["source"], "lesion": job.data.lesions}
    ).iloc[rows]
    per_lesion = 1 / frame.groupby("lesion")["label"].transform("size")
    lesions = per_lesion.groupby([frame["label"], frame["source"]]).transform("sum")
    weights = (per_lesion * (lesions + _SMOOTHING) ** -balance).to_numpy()
    return weights / weights.sum()


def log_priors(labels: Array, weights: Array, class_count: int) -> Array:
    """The log share of each class among the draws."""
    known = labels >= 0
    shares = np.bincount(labels[known], weights[known], class_count)
    return np.log(shares / shares.sum())
