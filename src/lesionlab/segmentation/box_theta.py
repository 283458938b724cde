"""The sweep with theta taken from the box, which models stored with `theta = "box"` run."""

import numpy as np

from lesionlab.core.types import Array, Image
from lesionlab.segmentation import sweep
from lesionlab.segmentation.contrast import lesion_contrast, rough_lesion
from lesionlab.segmentation.neutrosophic import NeutrosophicNumber
from lesionlab.segmentation.regions import box_of, central_region
from lesionlab.segmentation.theta import LEAST_THETA

_BOX_MARGIN = 0.15


def box_theta_points(image: Image, box: sweep.Box | None) -> Array:
    """As `sweep_points`. Without a `box`, one is estimated."""
    contrast = lesion_contrast(sweep.reduced(image))
    frame = np.array(contrast.shape[::-1])
    corners = np.reshape(box_of(rough_lesion(contrast)) if box is None else box, (2, 2)) * frame
    inside, diagonal = sweep.window(corners, _BOX_MARGIN * (corners[1] - corners[0]) + 1, frame)
    if not inside.any():
        return np.empty((0, 2))
    theta = _threshold(contrast[inside], contrast[~inside & (contrast > 0)]).score()
    stepped = central_region(inside & (contrast >= max(theta, LEAST_THETA)))
    return sweep.enlarged(sweep.crossings(stepped, diagonal), frame, image)


def _threshold(inside: Array, outside: Array) -> NeutrosophicNumber:
    """The triangle spans the skin's noise, a quarter of the way to the lesion, and half of the way.

    T is the share of the box above the peak, F that share outside, and I the share between the
    corners.
    """
    noise = float(np.percentile(outside, 75)) if outside.size else 0.0
    rise = max(float(np.percentile(inside, 90)) - noise, 0)
    a, b, c = noise, noise + rise / 4, noise + rise / 2
    falsity = float((outside > b).mean()) if outside.size else 0.0
    return NeutrosophicNumber(
        (a, b, c), float((inside > b).mean()), float(((inside > a) & (inside < c)).mean()), falsity
    )
