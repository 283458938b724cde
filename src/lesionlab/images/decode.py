"""The only decoder: training, analysis and evaluation all read images and masks through it."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from lesionlab.core.errors import LesionlabError, UnreadableImageError, UnusableMaskError
from lesionlab.core.files import AnyPath
from lesionlab.core.types import Array, Mask, Size
from lesionlab.images.encode import is_ours
from lesionlab.images.formats import open_picture
from lesionlab.images.geometry import lies_across, same_aspect, shape_of, to_upright
from lesionlab.images.limits import MAX_FILE_BYTES, TOO_LARGE, UnsupportedError
from lesionlab.images.pixels import ASSUMED, SPACING, in_eight_bits, to_eight_bits, to_srgb

OUT_OF_MEMORY = "there is not enough memory for it; use fewer --workers, or save a smaller copy"
_ORIENTATION_TAG = 0x0112
_QUARTER_TURNS = (5, 6, 7, 8)


@dataclass(frozen=True)
class Decoded:
    image: NDArray[np.uint8]  # upright, and possibly smaller than the original
    size: Size  # of the upright original
    orientation: int = 1  # the EXIF turn that was applied
    path: str = ""
    spacing: tuple[float, float] | None = None  # a pixel's height and width in millimetres
    notes: tuple[str, ...] = ()  # what had to be assumed


def read_image(source: AnyPath | bytes, at_least: Size | None = None) -> Decoded:
    """Decode an image to upright 8-bit sRGB, as every command does.

    Parameters
    ----------
    source
        A file, or its content.
    at_least
        A height and width. Detail beyond it, in either orientation, may be skipped, which makes
        large JPEGs several times faster.

    Returns
    -------
    Decoded
        The pixels as `image`, with the original's `size`.

    Examples
    --------
    >>> read_image("mole.jpg").image.shape  # doctest: +SKIP
    """
    with _opened(source) as picture:
        return _decode(picture, at_least, "" if isinstance(source, bytes) else str(source))


def from_array(pixels: Array) -> Decoded:
    """Take grey, RGB or RGBA pixels as `read_image` takes a file."""
    if not pixels.size or pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,), (4,)):
        raise LesionlabError(
            f"An image array must be height x width x 3 (RGB), not {pixels.shape}."
        )
    image = np.asarray(to_srgb(PIL.Image.fromarray(to_eight_bits(pixels)), None))
    return Decoded(image, shape_of(image))


def read_mask(path: AnyPath, image: Decoded | AnyPath | None = None) -> Mask:
    """Read a mask, or an outline from a COCO, LabelMe or YOLO file.

    Parameters
    ----------
    path
        The mask or outline file.
    image
        Its image. The mask must then have that shape, at any size. One that fits only the image's
        stored frame is turned upright with it.

    Returns
    -------
    Mask
        A boolean array that is true on the lesion.

    Examples
    --------
    >>> int(read_mask("mole_mask.png").sum())  # doctest: +SKIP
    """
    from lesionlab.images.outlines import holds_outlines, read_outline

    if image is not None and not isinstance(image, Decoded):
        image = _without_pixels(image)
    if holds_outlines(path := Path(path)):
        with _explaining(path):
            mask = read_outline(path, image.path if image else "", image.size if image else None)
    else:
        mask = _read_mask_picture(path)
    if image is None:
        return mask
    if image.orientation in _QUARTER_TURNS and lies_across(shape_of(mask), image.size):
        mask = to_upright(mask, image.orientation)
    if not same_aspect(shape_of(mask), image.size):
        raise UnusableMaskError(
            f"{path} is {mask.shape[1]}x{mask.shape[0]}, another shape than its image "
            f"{image.path} ({image.size[1]}x{image.size[0]}); correct or remove it."
        )
    return mask


def _without_pixels(path: AnyPath) -> Decoded:
    with _opened(path) as picture:
        size, orientation = _upright_size(picture), picture.getexif().get(_ORIENTATION_TAG, 1)
    return Decoded(np.empty((0, 0, 3), np.uint8), size, orientation, str(path))


def _upright_size(picture: PIL.Image.Image) -> Size:
    height, width = picture.height, picture.width
    return (width, height) if _pending_turn(picture) in _QUARTER_TURNS else (height, width)


def _read_mask_picture(path: Path) -> Mask:
    from lesionlab.images.mask_pixels import AmbiguousMaskError, lesion_pixels

    with _opened(path) as picture:
        if is_ours(path) or picture.info.get("Author") == "person":  # as the page signs them
            return np.asarray(picture.convert("L")) > 127
        turn = _pending_turn(picture)
        try:
            return to_upright(lesion_pixels(picture), turn)
        except AmbiguousMaskError as error:
            raise UnusableMaskError(
                f"{path} {error}; save the lesion alone, in white on black."
            ) from None


@contextmanager
def _opened(source: AnyPath | bytes) -> Iterator[PIL.Image.Image]:
    with (
        _explaining("image" if isinstance(source, bytes) else source),
        io.BytesIO(source) if isinstance(source, bytes) else Path(source).open("rb") as file,
    ):
        if not (length := file.seek(0, io.SEEK_END)):
            raise UnsupportedError("the file is empty; copy it again")
        if length > MAX_FILE_BYTES:
            raise UnsupportedError(
                f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB; save a smaller copy"
            )
        file.seek(0)
        yield open_picture(file)


@contextmanager
def _explaining(name: AnyPath) -> Iterator[None]:
    """Give whatever goes wrong in reading a file its cause and remedy."""
    try:
        yield
        return
    except LesionlabError:
        raise
    except UnsupportedError as error:
        reason = str(error)
    except PIL.UnidentifiedImageError:
        reason = "not a JPEG, PNG, TIFF or other known image; convert it to one of these"
    except PIL.Image.DecompressionBombError:
        reason = TOO_LARGE
    except (FileNotFoundError, PermissionError, IsADirectoryError) as error:
        reason = f"cannot be opened ({error.strerror}); check the path and its permissions"
    except Exception as error:  # decoders raise many types on damaged data
        damaged = f"damaged or incomplete ({error}); copy or export it again"
        reason = OUT_OF_MEMORY if is_out_of_memory(error) else damaged
    raise UnreadableImageError(name, reason)


def is_out_of_memory(error: Exception) -> bool:
    """Pillow's decoders, OpenCV and ONNX Runtime say so only in words."""
    words = ("out of memory", "insufficient memory", "bad_alloc", "failed to allocate")
    return isinstance(error, MemoryError) or any(word in str(error).lower() for word in words)


def _pending_turn(picture: PIL.Image.Image) -> int:
    """Pillow turns a TIFF itself."""
    return 1 if picture.format == "TIFF" else picture.getexif().get(_ORIENTATION_TAG, 1)


def _decode(picture: PIL.Image.Image, at_least: Size | None, path: str) -> Decoded:
    size, upright = (picture.height, picture.width), _upright_size(picture)
    orientation, turn = picture.getexif().get(_ORIENTATION_TAG, 1), _pending_turn(picture)
    if at_least and lies_across(size, at_least):
        at_least = at_least[1], at_least[0]
    if picture.mode.startswith(("I", "F")):
        picture = in_eight_bits(np.asarray(picture), picture.info)
    elif at_least:
        picture.draft(None, (at_least[1], at_least[0]))
    info = picture.info
    profile = info.get("icc_profile")
    if picture.mode not in ("RGB", "CMYK"):
        picture, profile = to_srgb(picture, profile), None
    if (
        at_least
        and (factor := min(picture.height // at_least[0], picture.width // at_least[1])) > 1
    ):
        picture = to_srgb(picture, None) if picture.has_transparency_data else picture
        picture = PIL.Image.Image.reduce(picture, factor)  # JPEG 2000 has another `reduce`
    return Decoded(
        to_upright(np.asarray(to_srgb(picture, profile)), turn),
        upright,
        orientation,
        path,
        info.get(SPACING),
        tuple(filter(None, [info.get(ASSUMED)])),
    )
