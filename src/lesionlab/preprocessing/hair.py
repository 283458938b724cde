"""Hair removal: DullRazor, and plain morphological closing."""

from functools import cache

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask

# Lengths are shares of the image's longer side.
_WIDEST_HAIR = 0.03
_SHORTEST_HAIR = 0.12
_LEAST_DARKNESS = 12
_DENSEST = 0.4  # dark lines that cover more of their neighbourhood are pigment network
_DIRECTIONS = 16
_SKIN, _HAIR, _BEYOND = 0, 1, 2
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
    filled = _across(image, hair, _odd(max(hair.shape) * 0.05, 7))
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


def _steps_to_skin(kinds: Array, starts: Array, stride: int, reach: int) -> Array:
    """Steps from each start to the first skin pixel, or 0 if the frame or `reach` ends first."""
    found, walking = np.zeros(len(starts), int), np.arange(len(starts))
    for steps in range(1, reach):
        met = kinds[starts[walking] + steps * stride]
        found[walking[met == _SKIN]] = steps
        if not len(walking := walking[met == _HAIR]):
            break
    return found


def _across(image: Image, hair: Mask, reach: int) -> Image:
    kinds = np.pad(hair.astype(np.uint8), 1, constant_values=_BEYOND)
    pixels = cv2.copyMakeBorder(image, 1, 1, 1, 1, cv2.BORDER_REPLICATE).reshape(-1, 3)
    starts, width = np.flatnonzero(kinds == _HAIR), kinds.shape[1]
    strides = np.array([1, width, width + 1, width - 1])
    ahead, behind = (
        np.array([_steps_to_skin(kinds.ravel(), starts, sign * s, reach) for s in strides])
        for sign in (1, -1)
    )
    # Skin on one side only, as at the frame's edge, serves where nothing better is found.
    spans = (ahead + behind + 2 * reach * (ahead * behind == 0)) * np.sqrt([[1], [1], [2], [2]])
    best = np.where(ahead + behind > 0, spans, np.inf).argmin(axis=0)
    ahead, behind = (steps[best, np.arange(len(starts))] for steps in (ahead, behind))
    share = np.where(ahead * behind > 0, behind / (ahead + behind).clip(1), ahead > 0)[:, None]
    first, second = pixels[starts + ahead * strides[best]], pixels[starts - behind * strides[best]]
    pixels[starts] = (share * first + (1 - share) * second).round()
    return pixels.reshape(-1, width, 3)[1:-1, 1:-1].copy()
