"""Masks from what a person draws. Points are (x, y), with pixel centres at whole numbers."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Mask, Size
from lesionlab.segmentation.regions import fill_holes

_CROSSINGS_AT_ONCE = 1_000_000
_HAIR = 1e-6
_FRACTION_BITS = 4  # of the fixed-point coordinates that OpenCV draws with


def fill_drawn(points: Array, size: Size) -> Mask:
    """Every pixel that a closed line surrounds, however it crosses itself or leaves the frame.

    OpenCV's own fill leaves overlaps hollow, and its time grows with the square of the crossings.

    >>> square = np.array([[1, 1], [3, 1], [3, 3], [1, 3]])
    >>> int(fill_drawn(np.tile(square, (2, 1)), (5, 5)).sum())
    9
    """
    # A row that runs exactly along an edge is inside, whether that edge is a top or a bottom.
    offsets = (_HAIR, -_HAIR) if (points[:, 1] % 1 == 0).any() else (0,)
    return fill_holes(np.any([_wound_round(points, size, offset) for offset in offsets], axis=0))


def _wound_round(points: Array, size: Size, offset: float) -> Mask:
    """Where the winding number is not zero, from the places where edges cross each row."""
    height, width = size
    start, step = points, np.roll(points, -1, axis=0) - points
    ends = np.ceil(np.sort([start[:, 1], start[:, 1] + step[:, 1]], axis=0) + offset)
    first, stop = ends.clip(0, height).astype(np.intp)
    turns = np.zeros((height, width + 1), np.int16)
    on_edge = np.zeros(turns.shape, bool)
    parts = 1 + int((stop - first).sum()) // _CROSSINGS_AT_ONCE
    for edges in np.array_split(np.arange(len(points)), parts):
        counts = (stop - first)[edges]
        edge = np.repeat(edges, counts)
        row = np.arange(len(edge)) + np.repeat(first[edges] + counts - counts.cumsum(), counts)
        x = start[edge, 0] + (row - start[edge, 1]) * step[edge, 0] / step[edge, 1]
        cell = row * (width + 1) + np.ceil(x).clip(0, width).astype(np.intp)
        np.add.at(turns.ravel(), cell, np.sign(step[edge, 1]).astype(np.int16))
        on_edge.ravel()[cell[(x == np.ceil(x)) & (x >= 0)]] = True
    return ((turns.cumsum(axis=1, out=turns) != 0) | on_edge)[:, :width]


def has_area(mask: Mask) -> bool:
    """Whether a drawing is more than dots and lines."""
    return bool((mask[1:, 1:] & mask[1:, :-1] & mask[:-1, 1:] & mask[:-1, :-1]).any())


def brush(mask: Mask, points: Array, radius: float, *, erase: bool = False) -> Mask:
    """The mask with one round stroke added or rubbed out."""
    painted = mask.astype(np.uint8)
    line = (np.vstack([points[:1], points]) * 2**_FRACTION_BITS).round().astype(np.int32)
    width = max(1, round(2 * radius))
    cv2.polylines(painted, [line], False, 0 if erase else 1, width, shift=_FRACTION_BITS)
    return painted.view(bool)


def borders(mask: Mask) -> list[Array]:
    """The border of every piece and hole, with few enough points to draw."""
    found, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return [cv2.approxPolyDP(border, 0.7, True).reshape(-1, 2) for border in found]
