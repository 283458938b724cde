"""The line-sweep segmentation of `neutrosophic-cnn` (Eq. 8-16)."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.segmentation.regions import central_region
from lesionlab.segmentation.theta import Stepped, stepped_region

Box = tuple[float, float, float, float]

_SIDE = 128
_BOX_MARGIN = 0.15  # of the frame
_POINT_SPACING = 1.5


def neutrosophic_mask(image: Image, box: Box | None = None) -> Mask:
    """Sweep, chain and fill, in a `box` (left, top, right, bottom; 0 to 1) or the whole frame."""
    return fill_chain(chain_points(sweep_points(image, box)), shape_of(image))


def sweep_points(image: Image, box: Box | None = None) -> Array:
    """Boundary points (n, 2 as x, y) on the lines perpendicular to the box's diagonal.

    Each line is walked inward from both ends to where the colour has stepped by theta from the
    skin.
    """
    return sweep_box(image, box)[0]


def sweep_box(image: Image, box: Box | None) -> tuple[Array, Stepped]:
    """The boundary points, and what they were found from."""
    small = reduced(image)
    frame = np.array(small.shape[1::-1])
    corners = np.reshape((0, 0, 1, 1) if box is None else box, (2, 2)) * frame
    reach, diagonal = window(corners, _BOX_MARGIN * frame, frame)
    stepped = stepped_region(small, reach)
    points = crossings(stepped.region, diagonal) if stepped.region.any() else np.empty((0, 2))
    return enlarged(_without_gaps(points), frame, image), stepped


def reduced(image: Image) -> Image:
    return resize(image, size_within(shape_of(image), _SIDE))


def enlarged(points: Array, frame: Array, image: Image) -> Array:
    return (points + 0.5) * image.shape[1::-1] / frame - 0.5


def window(corners: Array, margin: Array, frame: Array) -> tuple[Mask, Array]:
    """A box with a margin, as a mask and as the two ends of its diagonal. All are x, y pixels."""
    start = np.floor(corners[0] - margin).clip(0, frame - 1)
    end = np.ceil(corners[1] + margin).clip(1, frame)
    inside = np.zeros(frame[::-1], bool)
    inside[int(start[1]) : int(end[1]), int(start[0]) : int(end[0])] = True
    return inside, np.array([start, end])


def crossings(stepped: Mask, diagonal: Array) -> Array:
    """Eq. 8-13: where each perpendicular first meets the region, and back by where each leaves."""
    start, end = diagonal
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
    return np.concatenate([lines[crossing, first], lines[crossing, last][::-1]])


def _without_gaps(points: Array) -> Array:
    """A border that runs along the lines gets no points, and the chain would cut across there."""
    if not len(points):
        return points
    ring = np.concatenate([points, points[:1]])
    walked = np.cumulative_sum(np.abs(np.diff(ring, axis=0)).sum(axis=1), include_initial=True)
    stops = np.arange(0, walked[-1], _POINT_SPACING)
    return np.stack([np.interp(stops, walked, axis) for axis in ring.T], axis=1)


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
