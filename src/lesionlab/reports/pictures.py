"""Pictures made from arrays: heatmaps, outlines, maps of change and sheets of stages."""

import math
from collections.abc import Mapping

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.images.geometry import resize

CHANGE_COLOURS = {"grew": (230, 159, 0), "shrank": (86, 180, 233), "changed colour": (204, 60, 167)}
_OUTLINE_COLOUR = (0, 229, 255)
_TILE, _CAPTION, _GAP, _ACROSS = 288, 28, 8, 4


def as_rgb(picture: Array) -> Image:
    picture = picture.astype(np.uint8) * 255 if picture.dtype == bool else picture
    return picture if picture.ndim == 3 else cv2.cvtColor(picture, cv2.COLOR_GRAY2RGB)


def heat_layer(heatmap: Array) -> Array:
    """RGBA that is clear where there is no evidence. Viridis reads alike to colour-blind eyes."""
    smooth = cv2.resize(
        heatmap.astype(np.float32), None, fx=8, fy=8, interpolation=cv2.INTER_CUBIC
    ).clip(0, 1)
    colours = cv2.applyColorMap((smooth * 255).astype(np.uint8), cv2.COLORMAP_VIRIDIS)[..., ::-1]
    return np.dstack([colours, (np.sqrt(smooth) * 170).astype(np.uint8)])


def outlined(image: Image, mask: Mask) -> Image:
    borders, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return cv2.drawContours(image.copy(), borders, -1, _OUTLINE_COLOUR, 1, cv2.LINE_AA)


def change_map(image: Image, earlier: Mask, later: Mask, recoloured: Mask) -> Image:
    """A grey copy of the image, tinted with CHANGE_COLOURS."""
    picture = as_rgb(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))
    regions = (later & ~earlier, earlier & ~later, recoloured)
    for region, colour in zip(regions, CHANGE_COLOURS.values(), strict=True):
        picture[region] = 0.3 * picture[region] + 0.7 * np.array(colour)
    return picture


def contact_sheet(stages: Mapping[str, Array]) -> Image:
    """The stages in order, each under its title."""
    across = min(_ACROSS, len(stages))
    pitch = (_TILE + _CAPTION + _GAP, _TILE + _GAP)
    sheet = np.full(
        (math.ceil(len(stages) / across) * pitch[0], across * pitch[1] + _GAP, 3), 255, np.uint8
    )
    for number, (title, picture) in enumerate(stages.items()):
        top, left = number // across * pitch[0] + _CAPTION, number % across * pitch[1] + _GAP
        height, width = (
            max(1, side * _TILE // max(picture.shape[:2])) for side in picture.shape[:2]
        )
        sheet[top : top + height, left : left + width] = resize(as_rgb(picture), (height, width))
        cv2.putText(
            sheet,
            f"{number + 1}. {title}",
            (left, top - 8),
            cv2.FONT_HERSHEY_SIMPLEX,
            0.55,
            (30, 30, 30),
            1,
            cv2.LINE_AA,
        )
    return sheet
