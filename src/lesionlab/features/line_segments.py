"""Line-segment types: Eq. 3-5 of `edge-color-texture`."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Mask

_WEIGHTS = np.array([[1, 2, 4], [8, 0, 16], [32, 64, 128]], np.float32)
# The paper's Table 1. A number stands for one of its 19 patterns.
_KINDS = (
    "N-A P P H P 1 H H P V D C 4 2 C C P 4 D C V C C C 1 2 C C 2 3 C C "
    "P 1 4 2 1 C 5 6 V V C C 5 6 C C 4 7 2 8 5 9 10 11 2 12 9 C 13 14 C C "
    "P 4 1 2 4 7 2 12 D C C C 2 8 9 C D 7 C 9 C 8 C C C 9 15 C 9 C C 16 "
    "H 2 2 3 5 9 13 14 C C C C 10 11 C C C 8 9 C C 17 C C C C C 16 C C 18 C "
    "P 1 4 5 1 C 2 6 4 5 7 10 7 9 8 11 V 5 C C V 6 C C 2 13 9 C 12 14 C C "
    "1 C 7 9 C 15 9 19 2 6 8 11 9 19 17 16 2 9 8 17 6 19 11 16 3 14 C C 14 18 C C "
    "H 5 2 13 2 9 3 14 C C 9 C 8 17 C C C 10 C C C 11 C C C C C 18 C C 16 C "
    "H 6 12 14 6 19 14 18 C C C C 11 16 C C C 11 C C C 16 C C C C 16 C C C C F "
)
_WORDS = {"N-A": "non-activity", "P": "point", "H": "horizontal", "V": "vertical"}
_WORDS |= {"D": "diagonal", "C": "curve", "F": "face"}


def line_segment_name(number: int) -> str:
    """
    >>> line_segment_name(7), line_segment_name(5)
    ('horizontal', 'pattern 1')
    """
    kind = _KINDS.split()[number]
    return _WORDS.get(kind, f"pattern {kind}")


def line_segment_histogram(edges: Mask) -> Array:
    """Count the 256 arrangements of each edge pixel's eight neighbours.

    Neighbours weigh 1, 2, 4 / 8, -, 16 / 32, 64, 128; the sum is the pixel's type.

    >>> int(line_segment_histogram(np.ones((3, 3), bool))[255])
    1
    """
    return line_segment_grid(edges, 1)[0]


def line_segment_grid(edges: Mask, cells: int = 4) -> Array:
    """One histogram per cell of a grid, row by row; shape (cells * cells, 256)."""
    on = edges.astype(np.uint8)
    types = cv2.filter2D(on, -1, _WEIGHTS, borderType=cv2.BORDER_CONSTANT) * on
    height, width = edges.shape[0] // cells, edges.shape[1] // cells
    counts = np.zeros((cells * cells, 256), np.int64)
    for number, histogram in enumerate(counts if height and width else ()):
        top, left = number // cells * height, number % cells * width
        cell = np.s_[top : top + height, left : left + width]
        histogram[1:] = cv2.calcHist([types[cell]], [0], None, [255], [1, 256]).ravel()
        histogram[0] = np.count_nonzero(on[cell]) - histogram.sum()  # lone pixels
    return counts
