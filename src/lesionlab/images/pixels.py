"""From whatever a file stores to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
import PIL.Image

from lesionlab.core.types import Array


def to_eight_bits(values: Array) -> Array:
    """Scale by the smallest usual range that holds the values: cameras put 12 bits in 16.

    >>> to_eight_bits(np.array([0, 2048, 4095], np.uint16))
    array([  0, 128, 255], dtype=uint8)
    """
    if values.dtype == np.uint8:
        return values
    scaled = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    peak = float(scaled.max())
    # Processed float images overshoot 1 a little.
    full = (
        1.0 if peak < 2 else next((n for n in (255, 1023, 4095, 16383, 65535) if peak <= n), peak)
    )
    scaled *= 255 / full
    return scaled.clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)


def to_srgb(picture: PIL.Image.Image, profile: bytes | None) -> PIL.Image.Image:
    """Composite transparency on white, as viewers do, and apply the colour profile."""
    if picture.has_transparency_data:
        white = PIL.Image.new("RGBA", picture.size, "white")
        picture = PIL.Image.alpha_composite(white, picture.convert("RGBA"))
    if picture.mode not in ("RGB", "CMYK"):
        picture = picture.convert("RGB")
    if profile and (transform := _transform(profile, picture.mode)):
        return transform.apply(picture)
    return picture if picture.mode == "RGB" else picture.convert("RGB")


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        if ImageCms.getProfileDescription(source).startswith("sRGB"):
            return None
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (ImageCms.PyCMSError, OSError):
        return None  # viewers too ignore a damaged or mismatched profile
