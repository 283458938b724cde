"""Inner and outer borders: Algorithm 1 of `edge-color-texture`."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.preprocessing.brightness import band_limits, brightness_band, to_grey
from lesionlab.segmentation.regions import central_region


def inner_and_outer(banded: Array) -> tuple[Mask, Mask]:
    """The banded image above k/alpha, and above Otsu's k; alpha is its mean over its deviation."""
    k = cv2.threshold(banded, 0, 1, cv2.THRESH_OTSU)[0]
    mean, deviation = (float(value[0, 0]) for value in cv2.meanStdDev(banded))
    return banded > (k * deviation / mean if mean else k), banded > k


def border_edges(banded: Array) -> Mask:
    """The XOR of the Canny edges of the two divisions.

    Each division keeps its grey values. As bare masks the two are equal in about half of all
    images, since the band leaves no value between 0 and its lower limit, and XOR to nothing.
    """
    inner, outer = inner_and_outer(banded)
    return (cv2.Canny(banded * inner, 20, 40) > 0) ^ (cv2.Canny(outer * np.uint8(255), 20, 40) > 0)


def borders_mask(image: Image) -> Mask:
    """The central region on the dark side of the outer border.

    The band holds either the lesion's fringe or, where it reaches the frame's edge, the skin.
    """
    grey = cv2.medianBlur(to_grey(image), 5)
    outer = inner_and_outer(brightness_band(grey))[1]
    edge = np.concatenate([outer[0], outer[-1], outer[:, 0], outer[:, -1]])
    darker = ~outer & (grey < band_limits(grey)[1])
    return central_region(darker if edge.mean() > 0.5 else darker | outer)
