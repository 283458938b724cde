"""Telling whether two photographs show one patch of skin, by SIFT points that agree on a pose."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.segmentation.regions import field_of_view

KEYPOINT_SIDE = 400
KEYPOINT = np.dtype(
    [("place", np.float32, 2), ("angle", np.float32), ("descriptor", np.uint8, 128)]
)
SAME_SKIN = 7  # agreeing points
_SAME_SKIN_MIRRORED = 12  # only an altered copy is mirrored, and it agrees far better
_POINTS = 400
_RATIO = 0.85
_LINE = 0.2  # width over length


def find_keypoints(image: Image) -> Array:
    image = resize(image, size_within(shape_of(image), KEYPOINT_SIDE))
    grey = cv2.createCLAHE(2.0, (4, 4)).apply(np.ascontiguousarray(image[..., 1]))
    view = resize(field_of_view(resize(image, size_within(shape_of(image), 64))), shape_of(image))
    points, descriptors = cv2.SIFT.create(_POINTS, contrastThreshold=0.02).detectAndCompute(
        grey, view.view(np.uint8)
    )
    found = np.zeros(len(points), KEYPOINT)
    if points:
        found["place"], found["angle"], found["descriptor"] = (
            [p.pt for p in points],
            [p.angle for p in points],
            descriptors,
        )
    return found


def same_skin(first: Array, second: Array) -> bool:
    """Whether two sets of keypoints show one patch of skin, one of them perhaps mirrored."""
    return (
        agreeing_points(first, second) >= SAME_SKIN
        or agreeing_points(first, _mirrored(second)) >= _SAME_SKIN_MIRRORED
    )


def _mirrored(points: Array) -> Array:
    """The keypoints of the image turned upside down. A descriptor is 4x4 cells of 8 directions."""
    turned = points.copy()
    turned["place"][:, 1] *= -1
    turned["angle"] *= -1
    cells = points["descriptor"].reshape(-1, 4, 4, 8)
    turned["descriptor"] = cells[:, ::-1, :, -np.arange(8)].reshape(-1, 128)
    return turned


def agreeing_points(first: Array, second: Array) -> int:
    """How many distinct places match under one turn, shift and zoom."""
    if min(len(first), len(second)) < SAME_SKIN:
        return 0
    ours, theirs = first["descriptor"].astype(np.float32), second["descriptor"].astype(np.float32)
    similarity = ours @ theirs.T / 512**2  # SIFT descriptors have length 512
    rows = np.arange(len(ours))
    nearest = similarity.argmax(axis=1)
    best = similarity[rows, nearest]
    similarity[rows, nearest] = -1
    clear = np.flatnonzero(1 - best < _RATIO**2 * (1 - similarity.max(axis=1)))
    clear = clear[np.unique(second["place"][nearest[clear]] @ [1, 1j], return_index=True)[1]]
    if len(clear) < SAME_SKIN:
        return 0
    source, target = first[clear], second[nearest[clear]]
    pose, inliers = cv2.estimateAffinePartial2D(
        np.ascontiguousarray(source["place"]),
        np.ascontiguousarray(target["place"]),
        ransacReprojThreshold=4,
        maxIters=500,
    )
    if pose is None or not 0.3 < np.hypot(*pose[:, 0]) < 3.3:
        return 0
    twist = (
        target["angle"] - source["angle"] - np.degrees(np.arctan2(pose[1, 0], pose[0, 0])) + 180
    ) % 360 - 180
    agreeing = (inliers.ravel() > 0) & (np.abs(twist) < 30)
    # Dust on one lens, a printed ruler and a frame's edge match without moving at all.
    if agreeing.any() and np.median(np.abs(source["place"] - target["place"])[agreeing]) < 1:
        return int(agreeing.sum()) // 5
    # A ruler that turns with the lens matches along one line, where skin matches all over.
    if agreeing.sum() >= SAME_SKIN:
        across, along = np.linalg.eigvalsh(np.cov(source["place"][agreeing].T))
        if across < _LINE**2 * along:
            return int(agreeing.sum()) // 3
    return int(agreeing.sum())
