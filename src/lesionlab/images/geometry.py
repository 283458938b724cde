"""Resizing and turning, done one way everywhere."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Size

# EXIF orientation -> whether to transpose, then reverse rows, then reverse columns.
_ORIENTATIONS = {
    2: (False, False, True),
    3: (False, True, True),
    4: (False, True, False),
    5: (True, False, False),
    6: (True, False, True),
    7: (True, True, True),
    8: (True, True, False),
}


def resize(picture: Array, size: Size) -> Array:
    """Stretch to `size`, averaging when shrinking. Boolean masks stay boolean."""
    if picture.shape[:2] == tuple(size):
        return picture
    if picture.dtype == bool:
        return resize(picture.astype(np.uint8) * 255, size) > 127
    shrinking = picture.shape[0] * picture.shape[1] > size[0] * size[1]
    method = cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR
    return cv2.resize(picture, (size[1], size[0]), interpolation=method)


def size_within(size: Size, longest: int) -> Size:
    """
    >>> size_within((450, 600), 200), size_within((30, 40), 200)
    ((150, 200), (30, 40))
    """
    scale = min(1.0, longest / max(size))
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def shape_of(picture: Array) -> Size:
    return picture.shape[0], picture.shape[1]


def lies_across(size: Size, target: Size) -> bool:
    """Whether one is portrait and the other landscape."""
    return (size[0] - size[1]) * (target[0] - target[1]) < 0


def same_aspect(first: Size, second: Size) -> bool:
    """Whether one could be a resized copy of the other."""
    return abs(first[0] * second[1] / (first[1] * second[0]) - 1) <= 0.02 + 1 / min(*first, *second)


def turn_and_resize(picture: Array, size: Size, *, turn: bool) -> Array:
    """Resize, transposing if `turn`, so that a portrait frame is not squashed into a landscape."""
    if not turn:
        return resize(picture, size)
    return np.ascontiguousarray(resize(picture, (size[1], size[0])).swapaxes(0, 1))


def to_upright(stored: Array, orientation: int) -> Array:
    if orientation not in _ORIENTATIONS:
        return stored
    transpose, rows, columns = _ORIENTATIONS[orientation]
    turned = stored.swapaxes(0, 1) if transpose else stored
    return np.ascontiguousarray(turned[:: -1 if rows else 1, :: -1 if columns else 1])


def to_stored(upright: Array, orientation: int) -> Array:
    """Undo `to_upright`. All but the two quarter turns are their own inverse."""
    return to_upright(upright, {6: 8, 8: 6}.get(orientation, orientation))
