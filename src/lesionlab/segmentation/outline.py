"""From a coarse lesion map to one smooth region at full size."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Mask, Size
from lesionlab.images.geometry import shape_of

_SMOOTH_SIDE = 256


def trace_outline(lesion_map: Array, size: Size) -> Array | None:
    """The border of the largest region where the map is positive: (points, 2) pixels as x, y.

    The map is enlarged as bytes, so a 50-megapixel image needs no array of floats.
    """
    if min(size) > _SMOOTH_SIDE > max(shape_of(lesion_map)):
        lesion_map = cv2.resize(lesion_map, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    levels = (lesion_map * 24 + 128).clip(0, 255).astype(np.uint8)
    enlarged = cv2.resize(levels, (size[1], size[0]), interpolation=cv2.INTER_LINEAR)
    return largest_outline(
        cv2.threshold(enlarged, 127, 1, cv2.THRESH_BINARY, dst=enlarged)[1].view(bool)
    )


def largest_outline(mask: Mask) -> Array | None:
    contours, _ = cv2.findContours(
        np.ascontiguousarray(mask).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    return max(contours, key=cv2.contourArea).reshape(-1, 2) if contours else None


def fill_outline(outline: Array | None, size: Size) -> Mask:
    mask = np.zeros(size, np.uint8)
    if outline is not None:
        cv2.drawContours(mask, [outline.astype(np.int32)], 0, 1, cv2.FILLED)
    return mask.view(bool)


def as_lesion_map(mask: Mask) -> Array:
    """A hard mask in the form that networks give, softened so that it enlarges without stairs."""
    return cv2.GaussianBlur(np.where(mask, np.float32(4), np.float32(-4)), (3, 3), 0)


def simplified(outline: Array | None) -> Array | None:
    """Few enough points to draw, within a five-hundredth of the lesion's size."""
    if outline is None:
        return None
    return cv2.approxPolyDP(
        outline, max(0.7, float(np.ptp(outline, axis=0).max()) / 500), True
    ).reshape(-1, 2)
