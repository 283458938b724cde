"""Phung's Bayes rule for skin colour. Its region is all skin, not the lesion."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.segmentation.regions import fill_holes

_BINS = 32
LEAST_SKIN = 0.25


def fit_skin_rule(skin: Array, other: Array) -> Array:
    """A 32x32x32 table over RGB: whether P(colour | skin) exceeds P(colour | not skin).

    Both arguments are (n, 3) RGB. The histograms are smoothed, and skin is also counted at lower
    brightness, since samples seldom hold dark skin. A colour near neither sample is not skin.
    """
    from scipy.ndimage import gaussian_filter

    def likelihood(colours: Array) -> Array:
        counts = np.histogramdd(colours, _BINS, [(0, 256)] * 3)[0]
        return gaussian_filter(counts / counts.sum(), 1.5, mode="reflect")

    shades = np.concatenate([skin * brightness for brightness in (1, 0.8, 0.6, 0.45)])
    return likelihood(shades) > np.maximum(likelihood(other), 1e-7)


@cache
def bundled_skin_rule() -> Array:
    """Fitted on Bhatt and Dhall's Skin Segmentation data (UCI repository, CC BY 4.0)."""
    packed = np.load(Path(__file__).with_name("skin_rule.npy"))
    return np.unpackbits(packed).reshape((_BINS,) * 3).view(bool)


def skin_region(image: Image, rule: Array | None = None) -> Mask:
    """Skin-coloured pixels, with holes filled so that a dark lesion stays inside."""
    bins = image >> 3
    skin = (bundled_skin_rule() if rule is None else rule)[bins[..., 0], bins[..., 1], bins[..., 2]]
    return fill_holes(cv2.medianBlur(skin.view(np.uint8), 5).view(bool))
