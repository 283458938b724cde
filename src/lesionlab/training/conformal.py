"""The least score at which each class is still possible (class-wise conformal prediction)."""

import numpy as np

from lesionlab.core.types import Array
from lesionlab.training.calibration import lesions_needed, per_lesion_weights

COVERAGE = 0.9
_SOURCE_LESIONS = 19  # from here on, a source's own floor is steady enough to count


def class_floors(
    scores: Array, labels: Array, lesions: Array, sources: Array
) -> list[float] | None:
    """Floors that the true class reaches in 90% of each class's lesions, in every large source.

    A class with too few lesions for that takes the floor of all classes together, or its own lowest
    score if that is lower. None if all together are too few.
    """
    true = scores[np.arange(len(labels)), labels]
    if (overall := _floor(true, lesions)) is None:
        return None
    floors = []
    for label in range(scores.shape[1]):
        rows = labels == label
        own = _floor(true[rows], lesions[rows])
        found = [true[rows].min(initial=overall) if own is None else own]
        for source in np.unique(sources[rows]):
            if len(set(lesions[part := rows & (sources == source)])) >= _SOURCE_LESIONS:
                found.append(_floor(true[part], lesions[part]))
        floors.append(float(min(found)))
    return floors


def _floor(true: Array, lesions: Array) -> float | None:
    """Of n lesions, the k-th lowest score, with k = floor(0.1 (n + 1)).

    >>> _floor(np.arange(1.0, 20), np.arange(19))
    2.0
    """
    if (count := len(set(lesions))) < lesions_needed(COVERAGE):
        return None
    order = np.argsort(true)
    reached = per_lesion_weights(lesions)[order].cumsum().round(9)
    return float(true[order][np.searchsorted(reached, int(round((1 - COVERAGE) * (count + 1), 9)))])
