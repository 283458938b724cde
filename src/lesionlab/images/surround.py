"""The black surround of a dermatoscope's round field, which can be most of a phone's frame."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Size

Window = tuple[slice, slice]

_LINES = 64  # about as many rows are looked at
_BLACK = 0.15  # of the brightest level
_LIT_SHARE = 0.06  # of a line; less is a reflection or a caption
_SMALLEST_FIELD = 0.2  # of each side


def lit_window(image: Image) -> Window:
    """The rows and columns that remain without the black ones at the edges."""
    stride = max(1, min(image.shape[:2]) // _LINES)
    levels = image[::stride, ::stride, 0]  # red, which even dark skin reflects
    lit = levels > _BLACK * levels.max()
    spans = []
    for axis, length in enumerate(image.shape[:2]):
        lines = np.flatnonzero(lit.mean(axis=1 - axis) > _LIT_SHARE) * stride
        if not len(lines) or lines[-1] - lines[0] < _SMALLEST_FIELD * length:
            return np.s_[0 : image.shape[0], 0 : image.shape[1]]
        spans.append(slice(int(lines[0]), min(length, int(lines[-1]) + stride)))
    return spans[0], spans[1]


def into_frame(plane: Array, window: Window, frame: Size, outside: float) -> Array:
    """A map of the window, at any scale, as a map of the whole frame at about that scale."""
    matrix, shape = np.zeros((2, 3)), []
    for axis, span in enumerate(window):
        share = (span.stop - span.start) / frame[axis]
        shape.append(round(plane.shape[axis] / share))
        scale = share * shape[axis] / plane.shape[axis]
        shift = span.start / frame[axis] * shape[axis] + (scale - 1) / 2
        matrix[1 - axis, [1 - axis, 2]] = scale, shift
    return cv2.warpAffine(plane, matrix, shape[::-1], borderValue=outside)
