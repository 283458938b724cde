"""GrabCut from an automatic trimap, coarse to fine."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.segmentation.contrast import lesion_contrast, rough_lesion
from lesionlab.segmentation.regions import central_region, field_of_view, grow

_COARSE, _FINE = 64, 128
_FEWEST_SEEDS = 10  # OpenCV asserts unless each side can fill its five Gaussians


def automatic_trimap(image: Image) -> Array:
    """OpenCV's four labels: a sure core and probable body of what stands out, and skin beyond."""
    small = resize(image, size_within(shape_of(image), _FINE))
    lesion = rough_lesion(lesion_contrast(small))
    trimap = _trimap_around(lesion, 0.5 * np.sqrt(lesion.sum() / np.pi))
    trimap[~field_of_view(small) & ~lesion] = cv2.GC_BGD
    return _resize_labels(trimap, image)


def grabcut_mask(image: Image, trimap: Array | None = None, seed: int = 0) -> Mask:
    """Two rounds at 64 pixels, then one near the border at 128. Empty if nothing stands out."""
    trimap = automatic_trimap(image) if trimap is None else trimap
    coarse, fine = (resize(image, size_within(shape_of(image), side)) for side in (_COARSE, _FINE))
    found = resize(_cut(coarse, _resize_labels(trimap, coarse), 2, seed), shape_of(fine))
    # A lesion too small for the coarse picture starts the fine round from its trimap.
    start = (
        _trimap_around(found, 4)
        if found.sum() > 16 * _FEWEST_SEEDS
        else _resize_labels(trimap, fine)
    )
    return resize(central_region(_cut(fine, start, 1, seed)), shape_of(image))


def _trimap_around(lesion: Mask, doubt: float) -> Array:
    trimap = np.full(lesion.shape, cv2.GC_BGD, np.uint8)
    trimap[grow(lesion, 2 * doubt)] = cv2.GC_PR_BGD
    trimap[grow(lesion, doubt / 4)] = cv2.GC_PR_FGD
    trimap[grow(lesion, -doubt / 4)] = cv2.GC_FGD
    return trimap


def _resize_labels(trimap: Array, like: Image) -> Array:
    return cv2.resize(trimap, like.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)


def _cut(image: Image, trimap: Array, rounds: int, seed: int) -> Mask:
    """With too few seeds on either side there is nothing to cut, and the trimap stands."""
    foreground = int((trimap & 1).sum())
    if min(foreground, trimap.size - foreground) >= _FEWEST_SEEDS:
        cv2.setRNGSeed(seed)  # per thread, so the number of workers cannot matter
        cv2.grabCut(
            image,
            trimap,
            (0, 0, 0, 0),
            np.zeros((1, 65)),
            np.zeros((1, 65)),
            rounds,
            cv2.GC_INIT_WITH_MASK,
        )
    return (trimap & 1).astype(bool)
