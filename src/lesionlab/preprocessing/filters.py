"""Smoothing and histogram equalisation."""

import cv2

from lesionlab.core.types import Image


def gaussian_smooth(image: Image, sigma: float = 0.5) -> Image:
    """A 3x3 Gaussian filter."""
    return cv2.GaussianBlur(image, (3, 3), sigma)


def equalize(image: Image) -> Image:
    """Flatten the histogram of luminance. Equalising R, G and B apart would erase the colours."""
    planes = cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb)
    planes[..., 0] = cv2.equalizeHist(planes[..., 0])
    return cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB)
