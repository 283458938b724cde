"""The fuzzy contrast enhancement of `fuzzy-gc-scnn`."""

import cv2
import numpy as np

from lesionlab.core.types import Image


def fuzzy_enhance(image: Image) -> Image:
    """Per channel: membership m = log2(1 + (x - min)/(max - min)), m' = sin^2(pi m / 2), and back.

    >>> ramp = np.array([[0, 51, 204, 255]], np.uint8)[..., None].repeat(3, axis=2)
    >>> fuzzy_enhance(ramp)[0, :, 0].tolist()
    [0, 30, 236, 255]
    """
    low, high = np.array([cv2.minMaxLoc(plane)[:2] for plane in cv2.split(image)]).T
    position = ((np.arange(256)[:, None] - low) / np.maximum(high - low, 1)).clip(0, 1)
    membership = np.sin(np.pi / 2 * np.log2(1 + position)) ** 2
    levels = low + (high - low) * (2**membership - 1)
    return cv2.LUT(image, levels.round().astype(np.uint8).reshape(256, 1, 3))
