"""The only decoder: training, analysis and evaluation all read images through it."""

import io
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

import numpy as np
import PIL.Image

from lesionlab.core.errors import LesionlabError, UnreadableImageError
from lesionlab.core.files import AnyPath
from lesionlab.core.types import Array, Image, Mask, Size
from lesionlab.images.formats import MissingExtraError, open_picture
from lesionlab.images.geometry import lies_across, shape_of, to_upright
from lesionlab.images.pixels import to_eight_bits, to_srgb

MAX_PIXELS = 120_000_000
MAX_FILE_BYTES = 500_000_000
_TOO_LARGE = f"larger than the limit of {MAX_PIXELS // 10**6} megapixels; save a smaller copy"
_ORIENTATION_TAG = 0x0112

# We set the size limit, and give a damaged file its reason.
warnings.filterwarnings("ignore", module=r"PIL\.")


@dataclass(frozen=True)
class Decoded:
    image: Image  # upright, and possibly smaller than the original
    size: Size  # of the upright original
    orientation: int = 1  # the EXIF turn that was applied


def read_image(source: AnyPath | bytes, at_least: Size | None = None) -> Decoded:
    """Decode a file, or its content, to upright 8-bit sRGB.

    With `at_least`, detail beyond that size (in either orientation) may be skipped, which makes
    large JPEGs several times faster.
    """
    name = "image" if isinstance(source, bytes) else source
    try:
        with io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file:
            length = file.seek(0, io.SEEK_END)
            if not length:
                raise UnreadableImageError(name, "the file is empty; copy it again")
            if length > MAX_FILE_BYTES:
                reason = (
                    f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB; save a smaller copy"
                )
                raise UnreadableImageError(name, reason)
            file.seek(0)
            return _decode(file, at_least)
    except UnreadableImageError:
        raise
    except MissingExtraError as error:
        reason = str(error)
    except PIL.UnidentifiedImageError:
        reason = "not a JPEG, PNG, BMP, TIFF or WebP image; convert it to one of these"
    except PIL.Image.DecompressionBombError:
        reason = _TOO_LARGE
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        reason = f"cannot be opened ({error.strerror}); check the path and its permissions"
    except Exception as error:  # decoders raise many types on damaged data
        reason = f"damaged or incomplete ({error}); copy or export it again"
    raise UnreadableImageError(name, reason)


def from_array(pixels: Array) -> Decoded:
    """Take grey, RGB or RGBA pixels as `read_image` takes a file."""
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise LesionlabError(
            f"An image array must be height x width x 3 (RGB), not {pixels.shape}."
        )
    image = np.asarray(to_srgb(PIL.Image.fromarray(to_eight_bits(pixels)), None))
    return Decoded(image, shape_of(image))


def _decode(file: BinaryIO, at_least: Size | None) -> Decoded:
    picture = open_picture(file, MAX_PIXELS)
    size = picture.height, picture.width
    orientation = picture.getexif().get(_ORIENTATION_TAG, 1)
    # Pillow turns a TIFF itself.
    pending_turn = 1 if picture.format == "TIFF" else orientation
    profile = picture.info.get("icc_profile")
    if at_least and lies_across(size, at_least):
        at_least = at_least[1], at_least[0]
    if picture.mode.startswith(("I", "F")):
        picture = PIL.Image.fromarray(to_eight_bits(np.asarray(picture)))
    elif at_least:
        picture.draft(None, (at_least[1], at_least[0]))
    if picture.mode not in ("RGB", "CMYK"):
        picture, profile = to_srgb(picture, profile), None
    if (
        at_least
        and (factor := min(picture.height // at_least[0], picture.width // at_least[1])) > 1
    ):
        picture = picture.reduce(factor)
    image = to_upright(np.asarray(to_srgb(picture, profile)), pending_turn)
    return Decoded(image, (size[1], size[0]) if pending_turn in (5, 6, 7, 8) else size, orientation)


def read_mask(path: AnyPath, image: Decoded | None = None) -> Mask:
    """Read a mask stored as 0/255, 0/1, 1-bit or JPEG.

    Given its image, a mask that fits only the image's stored frame is turned upright with it.
    """
    pixels = read_image(path).image
    grey = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    mask = grey > int(grey.max()) // 2
    if image and image.orientation in (5, 6, 7, 8) and lies_across(shape_of(mask), image.size):
        return to_upright(mask, image.orientation)
    return mask
