"""From whatever a file stores to 8-bit sRGB."""

import io
from functools import lru_cache
from typing import Any

import numpy as np
import PIL.Image

from lesionlab.core.types import Array

# Keys of a picture's `info`. No file can set them, since its own keys are strings.
SPACING, ASSUMED = (0, 1), (0, 2)


def to_eight_bits(values: Array, white: float | None = None) -> Array:
    """Scale so that `white` becomes 255. By default it is that of `white_level`.

    >>> to_eight_bits(np.array([0, 2048, 4095], np.uint16))
    array([  0, 128, 255], dtype=uint8)
    """
    if values.dtype == np.uint8 and white in (None, 255):
        return values
    scaled = np.nan_to_num(values.astype(np.float32), copy=False, posinf=0, neginf=0)
    scaled *= 255 / (white or white_level(values))
    return scaled.clip(0, 255, out=scaled).round(out=scaled).astype(np.uint8)


def white_level(values: Array) -> float:
    """White is 65535, unless that would leave the image black: cameras put 12 bits in 16.

    >>> [white_level(np.array([n], np.uint16)) for n in (200, 4001, 3855, 12000)]
    [255, 4095, 65535, 65535]
    """
    whole = values.dtype.kind in "iu"
    peak = float(values.max() if whole else values.max(where=np.isfinite(values), initial=0))
    if peak < 2:  # processed float images overshoot 1 a little
        return 1
    if peak <= 255:
        return 255
    # Eight bits that were widened to 16 leave steps of 256 or 257.
    if peak <= 4095 and (values % 257).any() and (values % 256).any():
        return 4095
    return max(65535, int(peak))


def in_eight_bits(values: Array, info: dict[Any, Any], bits: int = 16) -> PIL.Image.Image:
    """A picture with this `info`. `bits` is how many the file says that it uses."""
    white = 2**bits - 1 if bits < 16 else white_level(values)
    picture = PIL.Image.fromarray(to_eight_bits(values, white))
    picture.info = {key: value for key, value in info.items() if key != "transparency"}
    if bits >= 16 and white in (255, 4095) and values.dtype.kind in "iu":
        picture.info[ASSUMED] = f"read as {int(white).bit_length()}-bit, since no value is larger"
    return picture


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
    except ImageCms.PyCMSError, OSError:
        return None  # viewers too ignore a damaged or mismatched profile
