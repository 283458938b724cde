"""The images that the input check is fitted on, varied so that it keys on nothing incidental."""

import cv2
import numpy as np
from numpy.random import Generator

from lesionlab.core.types import Array, Image
from lesionlab.images.geometry import shape_of
from lesionlab.training.augmentation import in_round_field, round_field

_ROUND_SHARE = 0.25
_DEEPEST = 1.2  # past the darkest expected skin, so that it is not at the edge of what was seen


def deepen_skin_tone(image: Image, depth: float) -> Image:
    """Darken as more melanin would, blue most.

    A `depth` of 1 is very dark. A stand-in for real skin.
    """
    return cv2.transform(image, np.diag(np.array([0.55, 0.42, 0.35]) ** depth))


def vary(image: Image, rng: Generator, tints: Array | None, *, surround: bool, wide: bool) -> Image:
    if tints is not None and rng.random() < 0.5:
        image = cv2.transform(image, np.diag(rng.choice(tints) / (image.mean(axis=(0, 1)) + 1)))
    if surround and rng.random() < _ROUND_SHARE:
        image = in_round_field(image, round_field(shape_of(image), 0.22, rng), rng)
    if wide:
        cast = np.diag(np.exp(rng.normal(-0.03, 0.06, 3)))
        return deepen_skin_tone(cv2.transform(image, cast), _DEEPEST * max(0, rng.uniform(-0.3, 1)))
    return deepen_skin_tone(image, rng.integers(2) * rng.random())
