"""Laws' texture masks: Eq. 7-8 of `edge-color-texture`."""

import cv2
import numpy as np

from lesionlab.core.types import Array
from lesionlab.features.line_segments import line_segment_histogram

LAWS_VECTORS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "W5": (-1, 2, 0, -2, 1),
    "R5": (1, -4, 6, -4, 1),
}
_KERNELS = np.array(list(LAWS_VECTORS.values()), np.float32)


def laws_rows(grey: Array) -> Array:
    """25x256 counts: L5L5's histogram, then the line-segment types of the other 24 responses.

    A response is on where its magnitude exceeds that response's mean magnitude.
    """
    values = grey.astype(np.float32)
    rows: list[Array] = []
    for down in _KERNELS:
        for across in _KERNELS:
            response = np.abs(cv2.sepFilter2D(values, -1, across, down))
            if rows:
                rows.append(line_segment_histogram(response > cv2.mean(response)[0]))
            else:
                rows.append(np.bincount((response / 256).astype(np.uint8).ravel(), minlength=256))
    return np.stack(rows)
