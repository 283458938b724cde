"""The line-sweep segmentation of `neutrosophic-cnn` (Eq. 8-16)."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.segmentation.contrast import lesion_contrast, rough_lesion
from lesionlab.segmentation.neutrosophic import NeutrosophicNumber
from lesionlab.segmentation.regions import box_of, central_region

Box = tuple[float, float, float, float]

_SIDE = 128
_BOX_MARGIN = 0.15


def neutrosophic_mask(image: Image, box: Box | None = None) -> Mask:
    """Sweep, chain and fill.

    Without a `box` (left, top, right, bottom; 0 to 1), one is estimated.
    """
    return fill_chain(chain_points(sweep_points(image, box)), shape_of(image))


def image_threshold(inside: Array, outside: Array) -> NeutrosophicNumber:
    """Theta's six inputs, from the colour contrast inside and outside the box.

    The triangle spans the skin's noise, a quarter of the way to the lesion, and half of the way. T
    is the share of the box above the peak, F that share outside, and I the share between the
    corners.
    """
    noise = float(np.percentile(outside, 75)) if outside.size else 0.0
    rise = max(float(np.percentile(inside, 90)) - noise, 0)
    a, b, c = noise, noise + rise / 4, noise + rise / 2
    falsity = float((outside > b).mean()) if outside.size else 0.0
    return NeutrosophicNumber(
        (a, b, c), float((inside > b).mean()), float(((inside > a) & (inside < c)).mean()), falsity
    )


def sweep_points(image: Image, box: Box | None = None) -> Array:
    """Boundary points (n, 2 as x, y) on the lines perpendicular to the box's diagonal.

    Each line is walked inward from both ends to where the colour has stepped by theta from the
    skin.
    """
    contrast = lesion_contrast(resize(image, size_within(shape_of(image), _SIDE)))
    frame = np.array(contrast.shape[::-1])
    corners = np.reshape(box_of(rough_lesion(contrast)) if box is None else box, (2, 2)) * frame
    margin = _BOX_MARGIN * (corners[1] - corners[0]) + 1
    start, end = (
        np.floor(corners[0] - margin).clip(0, frame - 1),
        np.ceil(corners[1] + margin).clip(1, frame),
    )
    inside = np.zeros(contrast.shape, bool)
    inside[int(start[1]) : int(end[1]), int(start[0]) : int(end[0])] = True
    if not inside.any():
        return np.empty((0, 2))
    theta = image_threshold(contrast[inside], contrast[~inside & (contrast > 0)]).score()
    # Steps onto specks, hair and ink that lie apart from the lesion do not count.
    stepped = central_region(inside & (contrast >= max(theta, 3)))

    length = float(np.hypot(*(end - start)))
    along = (end - start) / length
    across = np.array([-along[1], along[0]])
    positions, offsets = np.arange(0, length, 1.0), np.arange(-length, length, 0.5)
    lines = (start + positions[:, None, None] * along + offsets[:, None] * across).astype(
        np.float32
    )
    hits = cv2.remap(stepped.view(np.uint8), lines[..., 0], lines[..., 1], cv2.INTER_NEAREST) > 0
    crossing = np.flatnonzero(hits.any(axis=1))
    first, last = (
        hits[crossing].argmax(axis=1),
        len(offsets) - 1 - hits[crossing, ::-1].argmax(axis=1),
    )
    points = np.concatenate([lines[crossing, first], lines[crossing, last][::-1]])
    return (points + 0.5) * image.shape[1::-1] / frame - 0.5


def chain_points(points: Array) -> Array:
    """Eq. 15-16: go on to the nearest unvisited point by Manhattan distance, earlier on a tie.

    >>> chain_points(np.array([[0, 0], [5, 5], [0, 4], [4, 0]])).tolist()
    [[0, 0], [0, 4], [5, 5], [4, 0]]
    """
    distances = np.abs(points[:, None] - points).sum(axis=2, dtype=float)
    order = [0] if len(points) else []
    for _ in range(len(points) - 1):
        distances[:, order[-1]] = np.inf
        order.append(int(distances[order[-1]].argmin()))
    return points[order]


def fill_chain(chain: Array, size: tuple[int, int]) -> Mask:
    """Fill all that the chain encloses, also where it crosses itself to collect a skipped point."""
    canvas = np.zeros(size, np.uint8)
    if len(chain) > 2:
        cv2.polylines(canvas, [chain.round().astype(np.int32)], True, 1)
    return central_region(canvas.view(bool))
