"""The plain baseline."""

import cv2

from lesionlab.core.types import Image, Mask


def otsu_mask(image: Image) -> Mask:
    """Pixels no brighter than Otsu's threshold of the grey image; none in a flat image."""
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    return (grey <= cv2.threshold(grey, 0, 1, cv2.THRESH_OTSU)[0]) & (grey < grey.max())
