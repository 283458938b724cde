"""Laying one photograph over another by the skin around the lesion.

Keypoints only suggest poses. The pose that is kept is fitted to patches of skin alone,
because a fit to the lesion would scale its growth away.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask, Size
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.segmentation.regions import field_of_view, grow

_SIDE = 400  # every length below is in pixels at this size
_MARGIN = 5  # between the outline and the skin that is used
_PATCH, _STEP, _REACH = 24, 12, 10
_TOLERANCE = 2.0
_LEAST_CORRELATION = 0.3
_FEWEST_PATCHES = 6
# Agreeing patches over the root of those tried. Between different lesions, chance gives up to 2.2.
_LEAST_AGREEMENT = 3.0
_LEAST_SHARE_UNMOVED = 0.5
_LARGEST_AREA_ERROR = 0.03
_LARGEST_ZOOM = 3.3


@dataclass(frozen=True)
class Alignment:
    pose: Array  # 3x3: from (x, y, 1) in the second image's pixels to the first's
    patches: int  # of skin that agree on it


@dataclass(frozen=True)
class _Photo:
    shade: Array  # log brightness, in which a change of light is an offset
    view: Mask
    skin: Mask
    from_original: Array

    @classmethod
    def of(cls, image: Image, lesion: Mask) -> _Photo:
        size = size_within(shape_of(image), _SIDE)
        small = resize(image, size)
        view = resize(field_of_view(resize(small, size_within(size, 128))), size)
        shade = np.log(small.astype(np.float32) @ np.array([0.2, 0.5, 0.3], np.float32) + 10)
        skin = view & ~grow(resize(lesion, size), _MARGIN)
        return cls(shade, view, skin, stretching(shape_of(image), size))


@dataclass(frozen=True)
class _Fit:
    pose: Array
    patches: int = 0
    tried: int = 1
    area_error: float = np.inf
    moved: bool = True

    @property
    def holds(self) -> bool:
        return (
            self.patches >= _LEAST_AGREEMENT * np.sqrt(self.tried)
            # Dust on one lens, a printed ruler and a frame's edge match without moving at all.
            and (self.moved or self.patches >= _LEAST_SHARE_UNMOVED * self.tried)
            and self.area_error <= _LARGEST_AREA_ERROR
        )


def align(first: Image, first_lesion: Mask, second: Image, second_lesion: Mask) -> Alignment | None:
    """How the second image lies on the first, or None if their skin does not match."""
    fixed, moving = _Photo.of(first, first_lesion), _Photo.of(second, second_lesion)
    fits = [_fit_to_skin(fixed, moving, pose) for pose in _keypoint_poses(fixed, moving)]
    best = max((fit for fit in fits if fit.holds), key=lambda fit: fit.patches, default=None)
    if best is None:
        return None
    pose = np.linalg.inv(fixed.from_original) @ best.pose @ moving.from_original
    return Alignment(pose, best.patches)


def stretching(size: Size, to: Size) -> Array:
    """The pose that resizes a frame.

    >>> (stretching((10, 10), (20, 20)) @ [4.5, 4.5, 1]).tolist()
    [9.5, 9.5, 1.0]
    """
    down, across = np.divide(to, size)
    return np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])


def zoom_of(pose: Array) -> float:
    return float(np.sqrt(abs(np.linalg.det(pose))))


def warp(picture: Array, pose: Array, size: Size, *, mirrored: bool = True) -> Array:
    """Beyond its frame a mask is false, and any other picture is `mirrored` or zero."""
    if picture.dtype == bool:
        return cv2.warpAffine(picture.view(np.uint8) * np.uint8(255), pose[:2], size[::-1]) > 127
    if (zoom := zoom_of(pose)) < 0.8:  # or fine detail turns into false patterns
        picture = cv2.GaussianBlur(picture, (0, 0), 0.4 / zoom)
    border = cv2.BORDER_REFLECT if mirrored else cv2.BORDER_CONSTANT
    return cv2.warpAffine(picture, pose[:2], size[::-1], borderMode=border)


def _texture(shade: Array, where: Mask, fine: float = 1.0, broad: float = 5.0) -> Array:
    """Fine detail at even contrast, from `where` alone, so that faint pores count like hairs."""
    weight = where.astype(np.float32)

    def blurred(values: Array, radius: float) -> Array:
        total, count = (cv2.GaussianBlur(v, (0, 0), radius) for v in (values * weight, weight))
        return total / (count + 1e-6)

    detail = blurred(shade, fine) - blurred(shade, broad)
    return weight * np.tanh(detail / (1.5 * np.sqrt(blurred(detail**2, 1.5 * broad)) + 0.002))


def _as_pose(affine: Array) -> Array:
    return np.vstack([affine, [0, 0, 1]])


def _keypoints(photo: _Photo) -> tuple[Array, Array, Array]:
    """Their places, their descriptors, and whether each is on the skin."""
    picture = (127.5 + 127 * _texture(photo.shade, photo.view, 0.8, 8)).astype(np.uint8)
    points, descriptors = cv2.SIFT.create(2000).detectAndCompute(picture, photo.view.view(np.uint8))
    if not points:
        return np.zeros((0, 2), np.float32), np.zeros((0, 128), np.float32), np.zeros(0, bool)
    places = np.array([point.pt for point in points], np.float32)
    roots = np.sqrt(descriptors / (descriptors.sum(axis=1, keepdims=True) + 1e-6))
    return places, roots, photo.skin[tuple(places.astype(int).T[::-1])]


def _keypoint_poses(fixed: _Photo, moving: _Photo) -> Iterator[Array]:
    (targets, theirs, _), (sources, ours, on_skin) = _keypoints(fixed), _keypoints(moving)
    if not len(targets) or not len(sources):
        return
    similarity = ours @ theirs.T
    nearest = similarity.argmax(axis=1)
    mutual = similarity.argmax(axis=0)[nearest] == np.arange(len(ours))
    best = similarity[np.arange(len(ours)), nearest]
    similarity[np.arange(len(ours)), nearest] = 0
    clear = mutual & (1 - best < 0.9**2 * (1 - similarity.max(axis=1)))
    moved = np.abs(sources - targets[nearest]).max(axis=1) > _TOLERANCE
    for chosen in (clear & on_skin, clear & moved):
        if chosen.sum() >= 3:
            affine, _ = cv2.estimateAffinePartial2D(
                sources[chosen], targets[nearest[chosen]], ransacReprojThreshold=4, maxIters=5000
            )
            if affine is not None:
                yield _as_pose(affine)


def _fit_to_skin(fixed: _Photo, moving: _Photo, pose: Array) -> _Fit:
    fit = _Fit(pose)
    for attempt in range(3):
        if not 1 / _LARGEST_ZOOM < zoom_of(fit.pose) < _LARGEST_ZOOM:
            return _Fit(pose)
        sources, targets, tried = _matched_patches(fixed, moving, fit.pose)
        if len(sources) < _FEWEST_PATCHES:
            return _Fit(pose)
        # Skin stretches under a dermatoscope, which the last rounds allow for.
        estimate = cv2.estimateAffine2D if attempt else cv2.estimateAffinePartial2D
        affine, inliers = estimate(sources, targets, ransacReprojThreshold=_TOLERANCE)
        if affine is None or inliers.sum() < _FEWEST_PATCHES:
            return _Fit(pose)
        sources, targets = sources[inliers.ravel() > 0], targets[inliers.ravel() > 0]
        fit = _Fit(
            _as_pose(affine),
            len(sources),
            tried,
            _area_error(sources @ affine[:, :2].T + affine[:, 2], targets),
            bool(np.median(np.abs(sources - targets).max(axis=1)) > _TOLERANCE),
        )
    return fit


def _area_error(fitted: Array, found: Array) -> float:
    """The standard error of the pose's change of area. Patches along one edge leave it large."""
    spreads = np.linalg.eigvalsh(np.cov(fitted.T)).clip(1e-6)
    independent = len(fitted) * (_STEP / _PATCH) ** 2
    return float(np.sqrt(np.mean((fitted - found) ** 2) * (1 / spreads).sum() / independent))


def _matched_patches(fixed: _Photo, moving: _Photo, pose: Array) -> tuple[Array, Array, int]:
    """Where patches of skin lie in the moving and the fixed image, and how many were tried."""
    size = shape_of(fixed.shade)
    skin = fixed.skin & warp(moving.skin, pose, size)
    grain = max(1.0, zoom_of(pose))  # an enlarged image has no finer detail
    theirs = _texture(fixed.shade, fixed.skin, grain)
    ours = _texture(warp(moving.shade, pose, size), skin, grain)
    theirs = np.pad(theirs, _REACH)
    corners = itertools.product(*(range(0, side - _PATCH + 1, _STEP) for side in size))
    matches, tried = [], 0
    for top, left in corners:
        window = np.s_[top : top + _PATCH, left : left + _PATCH]
        if skin[window].mean() < 0.6:
            continue
        tried += 1
        around = theirs[top : top + _PATCH + 2 * _REACH, left : left + _PATCH + 2 * _REACH]
        correlation = cv2.matchTemplate(around, ours[window], cv2.TM_CCORR_NORMED)
        _, peak, _, (x, y) = cv2.minMaxLoc(correlation)
        if peak > _LEAST_CORRELATION and min(x, y) > 0 and max(x, y) < 2 * _REACH:
            across = x + _summit(*correlation[y, x - 1 : x + 2]) - _REACH
            down = y + _summit(*correlation[y - 1 : y + 2, x]) - _REACH
            matches.append((left, top, left + across, top + down))
    places = np.array(matches).reshape(-1, 4) + (_PATCH - 1) / 2
    back = np.linalg.inv(pose)
    sources = places[:, :2] @ back[:2, :2].T + back[:2, 2]
    return sources.astype(np.float32), places[:, 2:].astype(np.float32), tried


def _summit(before: float, peak: float, after: float) -> float:
    """Where the parabola through three neighbours peaks, from the middle one."""
    return (before - after) / (2 * min(before - 2 * peak + after, -1e-6))
