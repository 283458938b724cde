"""Telling whether two photographs show one patch of skin, by SIFT points that agree on a pose."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.segmentation.regions import field_of_view

KEYPOINT_SIDE = 176
# Complex numbers hold x and y. A frame's length is the point's size, and its angle the direction.
KEYPOINT = np.dtype(
    [("place", np.complex64), ("frame", np.complex64), ("descriptor", np.uint8, 128)]
)
MOST_POINTS = 216
SAME_SKIN = 8  # agreeing points
_SAME_SKIN_MIRRORED = 16  # only an altered copy is mirrored, and it agrees far better
MIDDLE = 0.2 * KEYPOINT_SIDE  # the radius within which a photograph usually has its lesion
_LENGTH = 512  # of a descriptor
_CLEAREST = 60  # matches, from which the pose is guessed
_ALIKE = 0.85  # cosine of two descriptors
_NEAR = 2.2  # pixels
_FRAME_ERROR = 0.35  # 20 degrees, or a third of the size
_STILL = 0.5  # pixels
_LINE = 0.2  # width over length


def find_keypoints(image: Image) -> Array:
    image = resize(image, size_within(shape_of(image), KEYPOINT_SIDE))
    grey = cv2.createCLAHE(2.0, (4, 4)).apply(np.ascontiguousarray(image[..., 1]))
    view = resize(field_of_view(resize(image, size_within(shape_of(image), 64))), shape_of(image))
    sift = cv2.SIFT.create(MOST_POINTS, contrastThreshold=0.02, sigma=1.25)
    points, descriptors = sift.detectAndCompute(grey, view.view(np.uint8))
    found = np.zeros(len(points), KEYPOINT)
    if points:
        x, y, size, angle = np.array([(*p.pt, p.size, p.angle) for p in points]).T
        found["place"] = x - grey.shape[1] / 2 + 1j * (y - grey.shape[0] / 2)
        found["frame"] = size * np.exp(1j * np.radians(angle))
        # RootSIFT: the square root keeps one strong gradient from deciding a match.
        shares = descriptors / descriptors.sum(axis=1, keepdims=True).clip(1)
        found["descriptor"] = (_LENGTH * np.sqrt(shares)).clip(max=255)
    return found[:MOST_POINTS]


def same_skin(first: Array, second: Array) -> bool:
    """Whether two sets of keypoints show one patch of skin, one of them perhaps mirrored."""
    return (
        agreeing_points(first, second) >= SAME_SKIN
        or agreeing_points(first, mirrored(second)) >= _SAME_SKIN_MIRRORED
    )


def mirrored(points: Array) -> Array:
    """The keypoints of the image turned upside down. A descriptor is 4x4 cells of 8 directions."""
    turned = np.empty_like(points)
    turned["place"], turned["frame"] = points["place"].conj(), points["frame"].conj()
    cells = points["descriptor"].reshape(-1, 4, 4, 8)
    turned["descriptor"] = cells[:, ::-1, :, -np.arange(8)].reshape(-1, 128)
    return turned


def agreeing_points(first: Array, second: Array) -> int:
    """How many distinct places match under one turn, shift and zoom.

    A few clear matches suggest the pose. It then settles the many that look like several others.
    """
    if min(len(first), len(second)) < SAME_SKIN:
        return 0
    ours, theirs = first["descriptor"].astype(np.float32), second["descriptor"].astype(np.float32)
    similarity = ours @ theirs.T
    if not (pose := _likeliest_pose(first, second, similarity)):
        return 0
    turn, shift = pose
    rows, columns = np.divmod(np.flatnonzero(similarity > _ALIKE * _LENGTH**2), len(second))
    sources, targets = first["place"][rows], second["place"][columns]
    turns = second["frame"][columns] / first["frame"][rows]
    for _ in range(2):
        agreeing = abs(sources * turn + shift - targets) < _NEAR
        agreeing &= abs(turns - turn) < _FRAME_ERROR * abs(turn)
        source, target = sources[agreeing], targets[agreeing]
        if (count := min(len(set(source.tolist())), len(set(target.tolist())))) < 3:
            return 0
        spread = source - source.mean()
        turn = np.vdot(spread, target) / np.vdot(spread, spread)
        shift = target.mean() - turn * source.mean()
    # Dust on one lens, a printed ruler and a frame's edge match without moving at all.
    if np.median(abs(source - target)) < _STILL:
        return count // 5
    # Rulers and stickers match along one line or beside the lesion, where skin matches all over.
    if len(set(source[np.minimum(abs(source), abs(target)) < MIDDLE].tolist())) < 3:
        return count // 3
    total, lopsided = (abs(spread) ** 2).sum(), abs((spread**2).sum())
    return count // 3 if total - lopsided < _LINE**2 * (total + lopsided) else count


def _likeliest_pose(
    first: Array, second: Array, similarity: Array
) -> tuple[complex, complex] | None:
    """The turn and zoom, as a factor, and the shift that most of the clearest matches share."""
    rows, nearest = np.arange(len(first)), similarity.argmax(axis=1)
    best = similarity[rows, nearest]
    similarity[rows, nearest] = 0
    runner_up = similarity[rows, similarity.argmax(axis=1)]
    similarity[rows, nearest] = best
    clear = np.argsort((_LENGTH**2 - best) / (_LENGTH**2 + 1 - runner_up))[:_CLEAREST]
    source, target = first["place"][clear], second["place"][nearest[clear]]
    turns = second["frame"][nearest[clear]] / first["frame"][clear]
    # Each match predicts, roughly, where the others lie and which way they point.
    steps = turns[:, None] * (source[:, None] - source)
    fitting = abs(target[:, None] - target - steps) <= abs(steps) / 4
    fitting &= abs(turns - turns[:, None]) < _FRAME_ERROR * abs(turns[:, None])
    if (chosen := fitting[fitting.sum(axis=1).argmax()]).sum() < 3:
        return None
    pose, _ = cv2.estimateAffinePartial2D(
        source[chosen, None].view(np.float32),
        target[chosen, None].view(np.float32),
        ransacReprojThreshold=0.8 * _NEAR,
        maxIters=50,
        refineIters=0,
    )
    if pose is None or not 0.3 < np.hypot(*pose[:, 0]) < 3.3:
        return None
    return complex(*pose[:, 0]), complex(*pose[:, 2])
