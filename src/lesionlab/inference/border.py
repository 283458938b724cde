"""Outlining a lesion's later visit at the same place on its edge as the earlier one.

A model puts a fading edge a few pixels further out in one photograph than in the next, which
alone changes the area by a tenth. So the earlier outline is carried along with the edge, and the
model's own later outline counts only where the lesion no longer looks as it did.
"""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.features.abcd import to_lab
from lesionlab.images.geometry import shape_of
from lesionlab.inference.alignment import warp
from lesionlab.segmentation.regions import grow

_SIDE, _RADIUS = 256, 56  # of the square in which the two are matched, and of the lesion there
_UNLIKE = 0.25  # a difference of colour, as a share of that between lesion and skin


def follow_border(before: Image, earlier: Mask, after: Image, later: Mask) -> Mask:
    """The later outline. All four lie in one frame, and the images have the same light."""
    size = shape_of(earlier)
    first_pose = _centring(earlier)
    first = warp(before, first_pose, (_SIDE, _SIDE))
    inside = warp(earlier, first_pose, (_SIDE, _SIDE))
    carried = later
    for _ in range(2):  # the second round starts from a better guess of the lesion's size
        pose = _centring(carried)
        second = warp(after, pose, (_SIDE, _SIDE))
        origins = _origins(first, second, warp(carried, pose, (_SIDE, _SIDE)))
        moved = cv2.remap(inside.astype(np.float32), origins, None, cv2.INTER_LINEAR)
        carried = warp(moved, np.linalg.inv(pose), size, mirrored=False) > 0.5
        if not carried.any():
            return later
    colours = to_lab(first)
    contrast = np.linalg.norm(
        colours[inside].mean(axis=0) - np.median(colours[~grow(inside, 4)], axis=0)
    )
    expected = cv2.remap(colours, origins, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    difference = np.linalg.norm(cv2.GaussianBlur(to_lab(second) - expected, (0, 0), 3), axis=2)
    unlike = warp(grow(difference > max(_UNLIKE * contrast, 4), 3), np.linalg.inv(pose), size)
    return np.where(unlike, later, carried)


def _centring(lesion: Mask) -> Array:
    """The pose that gives a lesion the middle of the square, and a fixed area."""
    moments = cv2.moments(lesion.view(np.uint8), binaryImage=True)
    zoom = _RADIUS * np.sqrt(np.pi / moments["m00"])
    left, top = (_SIDE / 2 - zoom * moments[m] / moments["m00"] for m in ("m10", "m01"))
    return np.array([[zoom, 0, left], [0, zoom, top], [0, 0, 1]])


def _origins(first: Image, second: Image, lesion: Mask) -> Array:
    """For each pixel of the second picture, the (x, y) in the first that it came from.

    The skin stays still while a lesion spreads over it, and would hold the border back. So the
    movement well inside the `lesion` is continued outwards.
    """
    ours, theirs = (cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY) for picture in (second, first))
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    matcher.setFinestScale(0)
    flow = matcher.calc(ours, theirs, np.zeros((*ours.shape, 2), np.float32))
    core = grow(lesion, -3)[..., None]
    weight = core + np.float32(1e-6)
    total, count = (cv2.GaussianBlur(values, (0, 0), 4) for values in (flow * weight, weight))
    flow = np.where(core, flow, total / count[..., None])
    return flow + np.indices(ours.shape, np.float32)[::-1].transpose(1, 2, 0)
