"""What lies around the skin: the black surround of a dermatoscope's round field, or padding."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Size

Window = tuple[slice, slice]

LINES = 64  # about as many rows are looked at
BLACK = 0.15  # of the brightest level
LIT_SHARE = 0.06  # of a line; less is a reflection or a caption
SMALLEST_FIELD = 0.2  # of each side
SMALLEST_PICTURE = 0.1  # of each side, within padding
EVEN = 18  # levels; compression ripples beside an edge
FLAT = 6  # levels, along the very edge
EVEN_SHARE = 0.8  # of a line; the rest may be a caption


def lit_window(image: Image) -> Window:
    """The rows and columns that remain without the black ones at the edges."""
    stride = max(1, min(image.shape[:2]) // LINES)
    levels = image[::stride, ::stride, 0]  # red, which even dark skin reflects
    lit = levels > BLACK * levels.max()
    spans = []
    for axis, length in enumerate(image.shape[:2]):
        lines = np.flatnonzero(lit.mean(axis=1 - axis) > LIT_SHARE) * stride
        if not len(lines) or lines[-1] - lines[0] < SMALLEST_FIELD * length:
            return np.s_[0 : image.shape[0], 0 : image.shape[1]]
        spans.append(slice(int(lines[0]), min(length, int(lines[-1]) + stride)))
    return spans[0], spans[1]


def unpadded_window(image: Image) -> Window:
    """The rows and columns that remain without even margins of a colour that skin never has."""
    spans = []
    for lines in (image, image.swapaxes(0, 1)):
        lines = lines[:, :: max(1, lines.shape[1] // LINES)]
        start, stop = _padding(lines), len(lines) - _padding(lines[::-1])
        if stop - start < SMALLEST_PICTURE * len(lines):
            return np.s_[0 : image.shape[0], 0 : image.shape[1]]
        spans.append(slice(start, stop))
    return spans[0], spans[1]


def _padding(lines: Image) -> int:
    """How many of the first lines have the colour of the very first pixel nearly throughout."""
    colour = lines[0, 0].astype(np.int16)

    def even(some: Image) -> Array:
        return (np.abs(some - colour).max(axis=-1) <= EVEN).mean(axis=-1) >= EVEN_SHARE

    if colour[0] - colour[2] > EVEN or np.ptp(lines[0], axis=0).max() > FLAT:
        return 0  # skin is redder than blue, and no photograph's edge is as even as padding
    return int(np.append(even(lines), False).argmin())


def within(outer: Window, inner: Window) -> Window:
    """A window of a window, in the whole frame.

    >>> within(np.s_[10:50, 20:60], np.s_[0:30, 5:40])
    (slice(10, 40, None), slice(25, 60, None))
    """
    rows, columns = (
        slice(o.start + i.start, o.start + i.stop) for o, i in zip(outer, inner, strict=True)
    )
    return rows, columns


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
