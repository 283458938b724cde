"""Which pixels of a picture mark the lesion. Where two readings are possible, none is chosen."""

import cv2
import numpy as np
import PIL.Image

from lesionlab.core.errors import some
from lesionlab.core.types import Array, Mask

_MOST_LABELS = 32  # a brightest value up to this is a label number, not a shade
_FEW_COLOURS = 8
_FLAT = np.ones((5, 5), np.uint8)  # soft and compressed edges are thinner than this
# The share of a shape's rim that the frame may take: 0.39 for a half disc, over 0.5 for a corner.
_CUT_BY_FRAME = 0.42
_PHOTOGRAPH = "has no even background, like a photograph"


class AmbiguousMaskError(Exception):
    """The message continues the file's name."""


def lesion_pixels(picture: PIL.Image.Image) -> Mask:
    if picture.has_transparency_data and not picture.mode.startswith("I"):
        pixels = np.asarray(picture.convert("RGBA"))
        if (alpha := pixels[..., 3]).min() < alpha.max() // 2:
            return _painted(pixels)
        if (pixels[..., :3] == pixels[0, 0, :3]).all() and alpha.min() < 255:
            return _right_way_round(alpha > alpha.min()) if np.ptp(alpha) else alpha > 0
    shades = _shades(picture)
    lowest, highest = float(shades.min()), float(shades.max())
    if lowest == highest:
        return np.full(shades.shape, highest > 0)
    _check_two_levels(shades, lowest, highest, picture)
    bright = shades > (lowest + highest) / 2
    if _on_black(picture, ~bright, highest):
        return _right_way_round(bright)
    # Neither colour is black, so only the frame tells which is the background.
    if 0.25 < (share := _frame(bright).mean()) < 0.75:
        raise AmbiguousMaskError("has two colours, and either could be the lesion")
    return ~bright if share > 0.5 else bright


def _painted(pixels: Array) -> Mask:
    """Paint of any colour on transparency, or a hole cut in a cover."""
    painted = pixels[..., 3] > pixels[..., 3].max() // 2
    for low, high in ((0, 15), (240, 255)):  # a background that is only partly transparent
        ground = cv2.inRange(pixels, np.array([low] * 3 + [0]), np.array([high] * 3 + [255])) > 0
        if ground[painted].mean() > 0.3 and _has_body(painted & ~ground):
            raise AmbiguousMaskError("has two colours as well as transparent parts")
    return _right_way_round(painted)


def _has_body(region: Mask) -> bool:
    return bool(cv2.erode(region.view(np.uint8), _FLAT).any())


def _shades(picture: PIL.Image.Image) -> Array:
    """One channel that tells the picture's colours apart."""
    if picture.mode == "L" or picture.mode.startswith(("I", "F")):
        shades = np.asarray(picture)
        return shades if shades.dtype == np.uint8 else np.nan_to_num(shades.astype(np.float32))
    if picture.mode in ("1", "LA"):
        return np.asarray(picture.convert("L"))
    return max((np.asarray(channel) for channel in picture.convert("RGB").split()), key=np.ptp)


def _on_black(picture: PIL.Image.Image, dark: Mask, highest: float) -> bool:
    """Whether the darker part is black, and not a colour or a label number of its own."""
    if picture.mode not in ("1", "L", "LA") and not picture.mode.startswith(("I", "F")):
        picture = picture.convert("RGB")
    sample = np.asarray(picture)[::2, ::2][dark[::2, ::2]]
    if picture.mode == "LA":
        sample = sample[:, 0]
    return not sample.size or float(np.median(sample, axis=0).max()) < highest / 8


def _check_two_levels(
    shades: Array, lowest: float, highest: float, picture: PIL.Image.Image
) -> None:
    """Blurred edges and probabilities have a threshold. A third region does not."""
    if picture.mode in ("P", "RGB", "RGBA"):
        _check_two_colours(picture.convert("RGB"))
    between = (shades > lowest) & (shades < highest)
    if not between.any():
        return
    values, counts = np.unique(shades[between], return_counts=True)
    if highest <= _MOST_LABELS and (values % 1 == 0).all():
        raise _several([lowest, *values, highest])
    middle = np.abs((values - lowest) / (highest - lowest) - 0.5) < 0.3
    if counts[middle].sum() > shades.size / 2 and len(values) > _FEW_COLOURS:
        raise AmbiguousMaskError(_PHOTOGRAPH)
    # Without compression a 1 beside 0 and 255 is a label too; 255 then often means "unsure".
    exact = len(values) < _FEW_COLOURS and picture.format not in ("JPEG", "WEBP")
    suspects = (values < highest - 0.02 * (highest - lowest)) if exact else middle
    if suspects.any():
        commonest = values[suspects][counts[suspects].argmax()]
        flat = cv2.countNonZero(cv2.erode((shades == commonest).view(np.uint8), _FLAT))
        if flat > (0 if exact else counts[middle].sum() / 4):
            raise _several([lowest, commonest, highest])


def _check_two_colours(picture: PIL.Image.Image) -> None:
    """Labels such as red and green can share a value in the one channel that is read."""
    pixels = np.asarray(picture)
    if (colours := picture.getcolors(_FEW_COLOURS)) is None:
        sample = pixels[::4, ::4].reshape(-1, 3)
        counts = np.unique(sample @ np.array([1, 1 << 8, 1 << 16]), return_counts=True)[1]
        if counts.max() < len(sample) / 10 and np.ptp(sample, axis=1).mean() > 16:
            raise AmbiguousMaskError(_PHOTOGRAPH)
    elif len(colours) > 2:
        regions = [
            np.array(colour)
            for _, colour in colours
            if _has_body(cv2.inRange(pixels, np.array(colour), np.array(colour)) > 0)
        ]
        distinct = [
            colour
            for n, colour in enumerate(regions)
            if all(np.abs(colour - other).max() > 16 for other in regions[:n])
        ]
        if len(distinct) > 2:
            raise AmbiguousMaskError(f"has regions in {len(distinct)} colours")


def _several(values: list[float]) -> AmbiguousMaskError:
    return AmbiguousMaskError(f"holds more than two values ({some(f'{v:g}' for v in values)})")


def _frame(mask: Mask) -> Array:
    return np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])


def _right_way_round(marked: Mask) -> Mask:
    """What surrounds all else is background. A large lesion leaves only scraps around it."""
    frame = _frame(marked)
    if not frame.any() or marked.all() or min(marked.shape) < 3:
        return marked
    if frame.all():
        islands = np.count_nonzero(marked) - _areas(marked)[0]  # the first piece holds the frame
        if islands > 0.002 * np.count_nonzero(~marked):
            raise AmbiguousMaskError("is either inverted or has a bright margin")
        return ~marked
    height, width = marked.shape
    centre = marked[height // 3 : -(height // 3), width // 3 : -(width // 3)]
    around = frame.mean() > 0.5 or marked[:: height - 1, :: width - 1].sum() > 2
    if around and (centre.mean() < 0.5 or _is_one_blob(~marked)):
        raise AmbiguousMaskError("may be inverted, since its lesion would lie along the frame")
    return marked


def _is_one_blob(region: Mask) -> bool:
    """Whether it is in one piece, of which the frame cuts off little."""
    rim = sum(np.count_nonzero(np.diff(region, axis=axis)) for axis in (0, 1))
    # Steps along rows and columns are 4/pi times as long as a round rim.
    cut = np.count_nonzero(_frame(region))
    if cut / (cut + rim * np.pi / 4) >= _CUT_BY_FRAME or region.mean() < 0.002:
        return False
    areas = _areas(region)
    return bool(areas.max() > 0.99 * areas.sum())


def _areas(region: Mask) -> Array:
    return cv2.connectedComponentsWithStats(region.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
