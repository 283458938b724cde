"""Neighbourhood grey-tone difference features inside a region."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Mask

NGTDM_FEATURES = ("busyness", "complexity", "contrast", "strength")
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.float32)


def ngtdm_features(levels: Array, region: Mask) -> Array:
    """NGTDM_FEATURES, with grey tones counted from 1 and the neighbours that lie inside.

    Each is 0 where its denominator is.
    """
    tones = (levels.astype(np.float32) + 1) * region
    sums, neighbours = (
        cv2.filter2D(values, -1, _NEIGHBOURS, borderType=cv2.BORDER_CONSTANT)
        for values in (tones, region.astype(np.float32))
    )
    valid = region & (neighbours > 0)
    centres = tones[valid].astype(int)
    counts = np.bincount(centres)
    i = np.flatnonzero(counts)
    if len(i) < 2:
        return np.zeros(len(NGTDM_FEATURES))
    p = counts[i] / len(centres)
    s = np.bincount(centres, np.abs(centres - sums[valid].astype(float) / neighbours[valid]))[i]
    gaps, both = np.abs(i[:, None] - i), p[:, None] + p
    spread = np.abs((i * p)[:, None] - i * p).sum()
    return np.array(
        [
            p @ s / spread if spread > 1e-12 else 0,
            (gaps * ((p * s)[:, None] + p * s) / both).sum() / len(centres),
            p @ gaps**2 @ p / (len(i) * (len(i) - 1)) * s.sum() / len(centres),
            (both * gaps**2).sum() / s.sum() if s.any() else 0,
        ]
    )
