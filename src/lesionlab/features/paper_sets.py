"""The feature sets of the first two papers."""

import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.features.color import (
    HISTOGRAM_CHANNELS,
    STATISTICS,
    color_histograms,
    color_statistics,
)
from lesionlab.features.glcm import GLCM_FEATURES, glcm_features
from lesionlab.features.laws import LAWS_VECTORS, laws_rows
from lesionlab.features.line_segments import line_segment_grid
from lesionlab.features.ngtdm import NGTDM_FEATURES, ngtdm_features
from lesionlab.preprocessing.brightness import brightness_band, to_grey
from lesionlab.segmentation.borders import border_edges

_GREY_LEVELS = 64
COLOR_TEXTURE_NAMES = (
    *(f"{colour}_{name}" for colour in ("red", "green", "blue") for name in STATISTICS),
    *(f"glcm_{name}" for name in GLCM_FEATURES),
    *(f"ngtdm_{name}" for name in NGTDM_FEATURES),
)
MATRIX_ROWS = (
    *(f"edge_{row}{column}" for row in range(4) for column in range(4)),
    *(f"color_{channel}" for channel in HISTOGRAM_CHANNELS),
    *(f"laws_{down}{across}" for down in LAWS_VECTORS for across in LAWS_VECTORS),
)


def edge_color_texture_matrix(
    image: Image, *, edge: bool = True, color: bool = True, texture: bool = True, band: bool = True
) -> Array:
    """Eq. 9: 16 edge, 9 colour and 25 texture rows of 256 shares, without the groups switched off.

    Each row sums to 1, or is zero if it counted nothing. Without the brightness `band`, edges and
    textures are those of the whole grey image.
    """
    grey = brightness_band(image) if band else to_grey(image)
    groups = [line_segment_grid(border_edges(grey))] if edge else []
    groups += [color_histograms(image)] if color else []
    groups += [laws_rows(grey)] if texture else []
    counts = np.concatenate(groups)
    return (counts / counts.sum(axis=1, keepdims=True).clip(1)).astype(np.float32)


def color_texture_features(image: Image, region: Mask | None = None) -> Array:
    """The 35 values of COLOR_TEXTURE_NAMES inside `region` (default: the whole frame)."""
    region = np.ones(image.shape[:2], bool) if region is None else region
    levels = to_grey(image) // (256 // _GREY_LEVELS)
    return np.concatenate(
        [
            color_statistics(image, region).ravel(),
            glcm_features(levels, region, _GREY_LEVELS),
            ngtdm_features(levels, region),
        ]
    )
