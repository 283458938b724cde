"""Choosing and tidying regions, for the algorithms that have no model."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask


def fill_holes(mask: Mask) -> Mask:
    contours, _ = cv2.findContours(
        mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )
    return cv2.drawContours(np.zeros(mask.shape, np.uint8), contours, -1, 1, cv2.FILLED).view(bool)


def centred_coordinates(shape: tuple[int, ...]) -> tuple[Array, Array]:
    """y and x of every pixel, from -1 to 1."""
    y, x = np.meshgrid(
        *(np.linspace(-1, 1, side, dtype=np.float32) for side in shape[:2]), indexing="ij"
    )
    return y, x


def central_region(mask: Mask) -> Mask:
    """The region with most area near the middle of the frame, without holes."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8))
    if count < 2:
        return np.zeros(mask.shape, bool)
    y, x = centred_coordinates(mask.shape)
    mass = np.bincount(labels[mask].astype(int), np.exp(-8 * (x[mask] ** 2 + y[mask] ** 2)))
    return fill_holes(labels == mass[1:].argmax() + 1)


def field_of_view(image: Image) -> Mask:
    """Everything but a dermatoscope's black surround."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    dark = (grey < 0.35 * np.percentile(grey, 90)).view(np.uint8)
    labels = cv2.connectedComponents(dark)[1]
    corners = labels[[0, 0, -1, -1], [0, -1, 0, -1]]
    y, x = centred_coordinates(grey.shape)
    surround = np.isin(labels, corners[corners > 0]) & (x**2 + y**2 > 0.3)
    return ~grow(surround, max(grey.shape) * 0.04)


def grow(mask: Mask, pixels: float) -> Mask:
    """Widen a region, or narrow it if `pixels` is negative."""
    if pixels < 0:
        return ~grow(~mask, -pixels)
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3) <= pixels


def box_of(mask: Mask) -> tuple[float, float, float, float]:
    """Left, top, right and bottom as shares of the frame; the whole frame for an empty mask.

    >>> box_of(np.pad(np.ones((2, 2), bool), 1))
    (0.25, 0.25, 0.75, 0.75)
    """
    left, top, width, height = cv2.boundingRect(mask.astype(np.uint8))
    rows, columns = mask.shape
    return (
        (left / columns, top / rows, (left + width) / columns, (top + height) / rows)
        if width
        else (0, 0, 1, 1)
    )
