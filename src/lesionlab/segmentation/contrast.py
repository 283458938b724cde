"""How far each pixel's colour lies from the skin around the lesion."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.segmentation.regions import central_region, centred_coordinates, field_of_view

LEAST_CONTRAST = 4.0


def lesion_contrast(image: Image) -> Array:
    """Colour distance (8-bit Lab units) from a smooth model of the skin; zero outside the view.

    The model is a bowl fitted to the rim of the view, which absorbs uneven light. Meant for images
    of about 128 pixels.
    """
    return _distance(*_change_from_skin(image))


def pigment_contrast(image: Image) -> Array:
    """As `lesion_contrast`, but being bluer does not count, which mostly marks ink and glare."""
    change, view = _change_from_skin(image)
    change[..., 2] = change[..., 2].clip(0)
    return _distance(change, view)


def _change_from_skin(image: Image) -> tuple[Array, Mask]:
    closed = cv2.morphologyEx(image, cv2.MORPH_CLOSE, np.ones((3, 3), np.uint8))
    lab = cv2.cvtColor(cv2.medianBlur(closed, 3), cv2.COLOR_RGB2Lab).astype(np.float32)
    view = field_of_view(image)
    y, x = centred_coordinates(image.shape)
    radius = x**2 + y**2
    if view.sum() < 16:
        return np.zeros_like(lab), view
    rim = view & (radius >= np.percentile(radius[view], 55))
    terms = np.stack([np.ones_like(x), x, y, radius], axis=-1)
    known, colours = terms[rim][::3], lab[rim][::3]
    weights = np.ones((len(known), 1), np.float32)
    for _ in range(3):  # reweighted, so that ink and the lesion's own edge count for little
        ridge = np.diag([1e-6, 1e-3, 1e-3, 0.02]) * weights.sum()
        bowl = np.linalg.solve(known.T @ (weights * known) + ridge, known.T @ (weights * colours))
        weights = 1 / (1 + ((colours - known @ bowl) ** 2).sum(axis=1, keepdims=True) / 50)
    return lab - terms @ bowl.astype(np.float32), view


def _distance(change: Array, view: Mask) -> Array:
    darker = np.minimum(change[..., 0], 0)
    return cv2.GaussianBlur(
        np.sqrt(darker**2 + 4 * (change[..., 1:] ** 2).sum(axis=2)) * view, (0, 0), 1
    )


def rough_lesion(contrast: Array) -> Mask:
    """The central region that stands out, by Otsu's rule on the middle of the frame."""
    levels = (np.sqrt(contrast) * 16).clip(0, 255).astype(np.uint8)
    y, x = centred_coordinates(contrast.shape)
    middle = levels[x**2 + y**2 <= 0.8]
    threshold = cv2.threshold(middle, 0, 1, cv2.THRESH_OTSU)[0] if middle.size else 255
    return central_region((levels > threshold) & (contrast > LEAST_CONTRAST))
