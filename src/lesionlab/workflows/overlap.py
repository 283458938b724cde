"""Finding the images that a model has already seen."""

from collections.abc import Sequence

import numpy as np

from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.images.fingerprint import matching_pairs


def seen_rows(known: Array, data: Dataset, prints: Sequence[Array | None]) -> Array:
    """The rows that match a known fingerprint, and the rest of their groups."""
    matched = np.array([n for n, found in enumerate(prints) if found is not None], int)
    if len(matched):
        matched = matched[matching_pairs(np.array([prints[n] for n in matched]), known)[:, 0]]
    return np.isin(data.groups, data.groups[matched])
