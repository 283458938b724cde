"""The forms in which a Python caller can hand over images."""

import os
from collections.abc import Iterable
from typing import TYPE_CHECKING, TypeGuard

import numpy as np
import PIL.Image
import PIL.ImageOps

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.types import Image, Size
from lesionlab.images.decode import Decoded, from_array, read_image
from lesionlab.images.pixels import to_srgb

if TYPE_CHECKING:
    import pandas as pd

type Pixels = Image | PIL.Image.Image
type Images = Iterable[AnyPath | Pixels] | "pd.DataFrame"


def is_path(source: object) -> TypeGuard[AnyPath]:
    return isinstance(source, str | os.PathLike)


def is_pixels(source: object) -> TypeGuard[Pixels]:
    """One image, and not a stack of them or an array of paths."""
    if isinstance(source, np.ndarray):
        return source.dtype.kind in "biuf" and source.ndim < 4
    return isinstance(source, PIL.Image.Image)


def as_images(source: AnyPath | Pixels | Images) -> list[AnyPath | Pixels]:
    """A list from one image or path, from several, or from a table with a single column."""
    if is_path(source) or is_pixels(source):
        return [source]
    if getattr(source, "ndim", 1) == 2:
        table = np.asarray(source, object)
        if table.shape[1] != 1:
            raise LesionlabError(
                f"A table of images must have one column, not {table.shape[1]}; select that one."
            )
        source = table[:, 0]
    images = list(source) if isinstance(source, Iterable) else [source]
    if wrong := [image for image in images if not is_path(image) and not is_pixels(image)]:
        raise LesionlabError(
            f"A {type(wrong[0]).__name__} is no image; give a path, an array or a Pillow image."
        )
    return images


def decode(source: AnyPath | Pixels, at_least: Size | None = None) -> Decoded:
    """A Pillow image is turned and converted just as its file would be."""
    if isinstance(source, PIL.Image.Image):
        upright = PIL.ImageOps.exif_transpose(source)
        if not upright.mode.startswith(("I", "F")):
            upright = to_srgb(upright, source.info.get("icc_profile"))
        return from_array(np.asarray(upright))
    return from_array(source) if isinstance(source, np.ndarray) else read_image(source, at_least)
