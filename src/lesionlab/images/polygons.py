"""Filling polygons and COCO's run lengths."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from lesionlab.core.types import Mask, Size


def fill_polygon(points: ArrayLike, size: Size) -> Mask:
    """The pixels whose centres lie inside. OpenCV and Pillow add a rim, which inflates areas.

    >>> int(fill_polygon([1, 1, 4, 1, 4, 3, 1, 3], (5, 5)).sum())
    6
    """
    corners = np.asarray(points, float).reshape(-1, 2)
    if not np.isfinite(corners).all():
        raise ValueError("a point is not a number")
    height, width = size
    crossings = np.zeros((height, width + 1), np.uint8)
    for start, end in zip(corners, np.roll(corners, -1, axis=0), strict=True):
        first, last = (
            int(np.clip(np.ceil(y - 0.5), 0, height)) for y in sorted((start[1], end[1]))
        )
        if first < last:
            rows = np.arange(first, last)
            xs = start[0] + (rows + 0.5 - start[1]) * (end[0] - start[0]) / (end[1] - start[1])
            crossings[rows, np.ceil(xs - 0.5).clip(0, width).astype(int)] ^= 1
    return np.bitwise_xor.accumulate(crossings, axis=1)[:, :-1].astype(bool)


def fill_runs(counts: str | Sequence[int], size: Size) -> Mask:
    """Runs of background and lesion in turn, down the columns.

    >>> fill_runs([1, 2, 1], (2, 2)).tolist()
    [[False, True], [True, False]]
    """
    runs = _unpack_runs(counts) if isinstance(counts, str) else list(counts)
    if sum(runs) != size[0] * size[1]:
        raise ValueError("its runs do not add up to the image's size")
    return np.repeat(np.arange(len(runs)) % 2 == 1, runs).reshape(size[::-1]).T


def _unpack_runs(text: str) -> list[int]:
    """Each letter holds five bits of a signed number, and a sixth that says more follow.

    From the fourth on, a number is the difference from the run before last.
    """
    runs: list[int] = []
    number = bits = 0
    for letter in text:
        code = ord(letter) - 48
        number, bits = number | (code & 31) << bits, bits + 5
        if not code & 32:
            number -= (1 << bits) if code & 16 else 0
            runs.append(number + (runs[-2] if len(runs) > 2 else 0))
            number = bits = 0
    return runs
