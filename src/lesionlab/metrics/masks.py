"""How well an outline matches the true one."""

import numpy as np

from lesionlab.core.types import Mask

JACCARD_THRESHOLD = 0.65
MASK_FIGURES = (
    "jaccard",
    "thresholded_jaccard",
    "dice",
    "pixel_sensitivity",
    "pixel_specificity",
    "pixel_accuracy",
)


def mask_scores(found: Mask, truth: Mask) -> dict[str, float]:
    """One image's figures. Two empty masks agree fully.

    >>> mask_scores(np.array([[True, True, False]]), np.array([[True, False, False]]))["jaccard"]
    0.5
    """
    real, said, right = (int(np.count_nonzero(mask)) for mask in (truth, found, truth & found))
    rejected = truth.size - real - said + right

    def share(part: int, whole: int) -> float:
        return part / whole if whole else 1.0

    jaccard = share(right, real + said - right)
    values = (
        jaccard,
        jaccard if jaccard >= JACCARD_THRESHOLD else 0.0,
        share(2 * right, real + said),
        share(right, real),
        share(rejected, truth.size - real),
        share(right + rejected, truth.size),
    )
    return dict(zip(MASK_FIGURES, values, strict=True))
