"""Where the colour has stepped by theta from the skin's: Eq. 2-7 and 14 of `neutrosophic-cnn`."""

from dataclasses import dataclass

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.segmentation.contrast import LEAST_CONTRAST, pigment_contrast
from lesionlab.segmentation.neutrosophic import NeutrosophicNumber, TriangularNumber
from lesionlab.segmentation.regions import central_region, centred_coordinates, grow

LEAST_THETA = 3.0
_PEAK, _TOP = 0.3, 0.6  # b and c, as shares of the way from the skin's contrast to the lesion's
_FRINGE = 0.3  # of the estimate's radius: how far beyond it the border may lie
_NEIGHBOURHOOD = 2.0  # a standard deviation, in pixels


@dataclass(frozen=True)
class Stepped:
    region: Mask
    theta: float
    memberships: dict[str, Array]  # maps from 0 to 1, by name


def stepped_region(image: Image, reach: Mask) -> Stepped:
    """The part of `reach` whose contrast is at least theta. Meant for images of about 128 pixels.

    Theta comes from an estimate of the lesion, so that it does not depend on how loose `reach` is.
    """
    contrast = pigment_contrast(image)
    estimate = _estimate(contrast, reach)
    if not estimate.any():
        nothing = np.zeros(contrast.shape)
        return Stepped(estimate, LEAST_THETA, _named(nothing, 1 - nothing, 1 - nothing, nothing))
    near = grow(estimate, _FRINGE * np.sqrt(estimate.sum() / np.pi) + 3)
    skin = contrast[~near & (contrast > 0)]
    a = float(np.median(skin)) if skin.size else 0.0
    rise = max(float(np.median(contrast[estimate])) - a, 1e-3)
    b, c = a + _PEAK * rise, a + _TOP * rise

    # "This pixel is lesion". No contrast is too high for that, so the triangles never come down.
    lesion = TriangularNumber((a, a + rise, np.inf), (b, c, np.inf), (a, b, np.inf))
    degrees = lesion.memberships(contrast)
    truth, indeterminacy, falsity = (float(degree[estimate].mean()) for degree in degrees)
    border = NeutrosophicNumber((a, b, c), truth, indeterminacy, falsity)

    # As far as a pixel's contrast is that of the border, its neighbours decide its side.
    on_border = border.degree(contrast)
    neighbours = cv2.GaussianBlur(contrast.clip(a, c), (0, 0), _NEIGHBOURHOOD)
    settled = contrast + on_border * (neighbours - contrast)
    theta = max(border.score(), LEAST_THETA)
    # Steps onto specks, hair and ink that lie apart from the lesion do not count.
    region = central_region(reach & near & (settled >= theta))
    return Stepped(region, theta, _named(*degrees, on_border))


def _named(*maps: Array) -> dict[str, Array]:
    return dict(zip(("truth", "indeterminacy", "falsity", "border degree"), maps, strict=True))


def _estimate(contrast: Array, reach: Mask) -> Mask:
    """The central region that stands out by Otsu's rule, with the frame's rim counting less."""
    y, x = centred_coordinates(contrast.shape)
    weighted = contrast * np.exp(-0.5 * (x**2 + y**2)) * reach
    levels = (weighted * (255 / max(float(weighted.max()), 1e-3))).astype(np.uint8)
    middle = levels[reach & (x**2 + y**2 <= 0.8)]
    threshold = cv2.threshold(middle, 0, 1, cv2.THRESH_OTSU)[0] if middle.size else 127
    return central_region((levels > threshold) & (contrast > LEAST_CONTRAST))
