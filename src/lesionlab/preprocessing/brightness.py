"""The brightness band of `edge-color-texture`."""

import cv2

from lesionlab.core.types import Array, Image


def to_grey(image: Image) -> Array:
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)


def band_limits(grey: Array) -> tuple[float, float]:
    """Eq. 1: one standard deviation inside the darkest and the brightest value."""
    deviation = float(cv2.meanStdDev(grey)[1][0, 0])
    return float(grey.min()) + deviation, float(grey.max()) - deviation


def brightness_band(image: Image) -> Array:
    """Eq. 2: the grey image, with zero outside the band.

    >>> import numpy as np
    >>> brightness_band(np.array([[10, 100, 110, 200]], np.uint8)).tolist()
    [[0, 100, 110, 0]]
    """
    grey = to_grey(image)
    low, high = band_limits(grey)
    return grey * ((grey >= low) & (grey <= high))
