"""Grey-level co-occurrence features inside a region."""

import numpy as np

from lesionlab.core.types import Array, Mask

GLCM_FEATURES = ("contrast", "correlation", "energy", "homogeneity")


def glcm_features(levels: Array, region: Mask, count: int) -> Array:
    """GLCM_FEATURES of an image of `count` grey levels, averaged over four directions.

    The matrices are symmetric, at distance 1, and count a pair only if both pixels are inside.
    A flat region has correlation 1; one without any pair gives zeros.
    """
    marked = np.where(region, levels, count).astype(np.int32)  # one more level, for outside
    pairs = (
        (marked[:, :-1], marked[:, 1:]),
        (marked[:-1], marked[1:]),
        (marked[:-1, :-1], marked[1:, 1:]),
        (marked[:-1, 1:], marked[1:, :-1]),
    )
    i, j = np.ogrid[:count, :count]
    found = []
    for first, second in pairs:
        counts = np.bincount((first * (count + 1) + second).ravel(), minlength=(count + 1) ** 2)
        counts = counts.reshape(count + 1, -1)[:count, :count]
        if counts.any():
            p = (counts + counts.T) / (2 * counts.sum())
            mean = (p * i).sum()
            variance = (p * (i - mean) ** 2).sum()
            correlation = (
                (p * (i - mean) * (j - mean)).sum() / variance if variance > 1e-15 else 1.0
            )
            found.append(
                [
                    (p * (i - j) ** 2).sum(),
                    correlation,
                    (p**2).sum(),
                    (p / (1 + (i - j) ** 2)).sum(),
                ]
            )
    return np.mean(found, axis=0) if found else np.zeros(len(GLCM_FEATURES))
