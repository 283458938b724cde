"""Sizes in millimetres, for files that state their own scale."""

from collections.abc import Iterable

from lesionlab.core.types import Mask
from lesionlab.features.abcd import longest_diameter, measure, perimeter
from lesionlab.images.decode import Decoded
from lesionlab.images.dicom import may_be_dicom
from lesionlab.images.geometry import resize
from lesionlab.segmentation.outline import largest_outline

MILLIMETRES = ("area_mm2", "diameter_mm", "perimeter_mm")


def own_scale_columns(paths: Iterable[str], mm_per_pixel: float | None) -> tuple[str, ...]:
    """The columns that `measure_lesion` may add for these files."""
    return MILLIMETRES if mm_per_pixel is None and any(map(may_be_dicom, paths)) else ()


def measure_lesion(decoded: Decoded, mask: Mask, mm_per_pixel: float | None) -> dict[str, float]:
    """The measurements. The file's own scale adds millimetres, unless the user gives one."""
    found = measure(decoded.image, mask, mm_per_pixel)
    if not found or mm_per_pixel is not None or decoded.spacing is None:
        return found
    down, across = decoded.spacing
    side = max(down, across)  # of the square pixels in which lengths are taken
    height, width = mask.shape
    square = (max(1, round(height * down / side)), max(1, round(width * across / side)))
    if (outline := largest_outline(resize(mask, square))) is None:
        return found
    sizes = (
        found["area_px"] * down * across,
        longest_diameter(outline) * side,
        perimeter(outline) * side,
    )
    return found | dict(zip(MILLIMETRES, sizes, strict=True))
