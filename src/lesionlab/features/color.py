"""Colour histograms and statistics."""

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask

HISTOGRAM_CHANNELS = ("R", "G", "B", "Y", "Cb", "Cr", "H", "S", "V")
STATISTICS = ("min", "max", "mean", "mode", "std", "skewness", "energy", "entropy", "kurtosis")


def _histograms(
    image: Image, channels: tuple[int, ...] = (0, 1, 2), region: Mask | None = None
) -> Array:
    inside = None if region is None else region.astype(np.uint8)
    return np.stack(
        [cv2.calcHist([image], [c], inside, [256], [0, 256]).ravel() for c in channels]
    ).astype(np.int64)


def color_histograms(image: Image) -> Array:
    """9x256 counts, in the order of HISTOGRAM_CHANNELS. Hue spans all 256 bins."""
    return np.concatenate(
        [
            _histograms(image),
            _histograms(cv2.cvtColor(image, cv2.COLOR_RGB2YCrCb), (0, 2, 1)),
            _histograms(cv2.cvtColor(image, cv2.COLOR_RGB2HSV_FULL)),
        ]
    )


def color_statistics(image: Image, region: Mask | None = None) -> Array:
    """STATISTICS of R, G and B inside `region`; 3x9.

    What is undefined (a flat colour's skew) is 0.
    """
    table = np.zeros((3, len(STATISTICS)))
    for row, counts in zip(table, _histograms(image, region=region), strict=True):
        if len(levels := np.flatnonzero(counts)):
            shares = counts[levels] / counts.sum()
            mean = shares @ levels
            deviation = np.sqrt(shares @ (levels - mean) ** 2)
            standard = (levels - mean) / (deviation or 1)
            row[:6] = levels[0], levels[-1], mean, counts.argmax(), deviation, shares @ standard**3
            row[6:] = shares @ shares, -shares @ np.log2(shares), shares @ standard**4
    return table
