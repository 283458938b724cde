"""Hair removal: DullRazor, and plain morphological closing."""

from functools import cache

import cv2
import numba
import numpy as np

from lesionlab.core.types import Array, Image, Mask

# Lengths are shares of the image's longer side.
_WIDEST_HAIR = 0.03
_SHORTEST_HAIR = 0.12
_LEAST_DARKNESS = 12
_DENSEST = 0.4  # dark lines that cover more of their neighbourhood are pigment network
_DIRECTIONS = 16
_SQUARE = np.ones((3, 3), np.uint8)


def remove_hair(image: Image) -> Image:
    """DullRazor: find long, thin, dark strands, interpolate across them, and smooth there."""
    return interpolate_hair(image, find_hair(image))


def find_hair(image: Image) -> Mask:
    """Stages one and two: what a line closing brightens, if it is also long and lies apart."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    width, length = (
        _odd(max(grey.shape) * _WIDEST_HAIR, 5),
        _odd(max(grey.shape) * _SHORTEST_HAIR, 15),
    )
    closings = [cv2.morphologyEx(grey, cv2.MORPH_CLOSE, _line(width, n / 4)) for n in range(4)]
    dark = (np.maximum.reduce(closings) - grey > _LEAST_DARKNESS).view(np.uint8)
    # A curved strand wanders a pixel off any straight line.
    loose = cv2.dilate(dark, np.ones((2, 2), np.uint8))
    crowded = cv2.blur(loose * np.uint8(255), (length, length)) > 255 * _DENSEST
    loose[cv2.dilate(crowded.view(np.uint8), np.ones((length // 2,) * 2, np.uint8)) > 0] = 0
    strands = np.zeros_like(dark)
    for n in range(_DIRECTIONS):
        line = _line(length, n / _DIRECTIONS)
        strands |= cv2.dilate(cv2.erode(loose, line, borderValue=(0,)), line)
    return cv2.dilate(cv2.dilate(strands, _SQUARE) & dark, _SQUARE).view(bool)


def interpolate_hair(image: Image, hair: Mask) -> Image:
    """Stage three: replace each hair pixel from both sides of its strand, then take a median."""
    if not hair.any():
        return image
    filled = _across(
        np.array(image, order="C"), np.array(hair, order="C"), _odd(max(hair.shape) * 0.05, 7)
    )
    return cv2.copyTo(cv2.medianBlur(filled, 3), hair.astype(np.uint8), filled)


def close_hair(image: Image) -> Image:
    """Replace all thin dark detail, dots and network included, by a morphological closing."""
    side = _odd(max(image.shape[:2]) * 0.02, 3)
    closed = cv2.morphologyEx(
        image, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side))
    )
    dark = cv2.cvtColor(closed - image, cv2.COLOR_RGB2GRAY) > _LEAST_DARKNESS
    return cv2.copyTo(closed, cv2.dilate(dark.view(np.uint8), _SQUARE), image.copy())


def _odd(length: float, least: int) -> int:
    return max(least, round(length) | 1)


@cache
def _line(length: int, half_turns: float) -> Array:
    steps = np.arange(length) - length // 2
    element = np.zeros((length, length), np.uint8)
    rows, columns = (
        np.rint(steps * f(np.pi * half_turns)).astype(int) + length // 2 for f in (np.sin, np.cos)
    )
    element[rows, columns] = 1
    return element


@numba.njit(nogil=True, cache=True)
def _steps_to_skin(hair: Array, y: int, x: int, dy: int, dx: int, reach: int) -> int:
    for steps in range(1, reach):
        row, column = y + steps * dy, x + steps * dx
        if not (0 <= row < hair.shape[0] and 0 <= column < hair.shape[1]):
            break
        if not hair[row, column]:
            return steps
    return 0


@numba.njit(nogil=True, cache=True)
def _across(image: Array, hair: Array, reach: int) -> Array:
    for y, x in np.argwhere(hair):
        shortest = np.inf
        for dy, dx in ((0, 1), (1, 0), (1, 1), (1, -1)):
            ahead, behind = (
                _steps_to_skin(hair, y, x, dy, dx, reach),
                _steps_to_skin(hair, y, x, -dy, -dx, reach),
            )
            # Skin on one side only, as at the frame's edge, serves where nothing better is found.
            span = (ahead + behind if ahead and behind else ahead + behind + 2 * reach) * np.hypot(
                dy, dx
            )
            if ahead + behind and span < shortest:
                shortest = span
                share = behind / (ahead + behind) if ahead and behind else min(ahead, 1)
                for c in range(3):
                    first, second = (
                        image[y + ahead * dy, x + ahead * dx, c],
                        image[y - behind * dy, x - behind * dx, c],
                    )
                    image[y, x, c] = round(share * first + (1 - share) * second)
    return image
