"""Asymmetry, border, colour and diameter of an outlined lesion.

docs/measurements.md defines each.
"""

import math

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.segmentation.outline import largest_outline

# Typical sRGB values of the six colours of the ABCD rule of dermoscopy.
COLOURS = {
    "white": (225, 215, 215),
    "red": (195, 75, 85),
    "light_brown": (185, 130, 100),
    "dark_brown": (105, 60, 45),
    "blue_grey": (110, 115, 140),
    "black": (35, 28, 30),
}
PRESENT_SHARE = 0.05
_PATCH = 96
_PATCH_MARGIN = 1.2


def to_lab(image: Image) -> Array:
    """CIELAB from the 8-bit conversion, which has no tables to build on first use."""
    return (
        cv2.cvtColor(image, cv2.COLOR_RGB2Lab) - np.array([0, 128, 128], np.float32)
    ) * np.array([100 / 255, 1, 1], np.float32)


def measurement_names(*, millimetres: bool) -> list[str]:
    sizes = (
        ["area_mm2", "diameter_mm", "perimeter_mm"]
        if millimetres
        else ["area_px", "diameter_px", "perimeter_px"]
    )
    return [
        *sizes,
        *(
            f"{kind}_asymmetry_{axis}"
            for kind in ("shape", "colour")
            for axis in ("major", "minor")
        ),
        *("border_irregularity", "border_abruptness", "colour_count"),
        *(f"share_{name}" for name in COLOURS),
        "runs_off_frame",
    ]


def measure(image: Image, mask: Mask, mm_per_pixel: float | None = None) -> dict[str, float]:
    """Measure the lesion in `mask`, in the mask's pixels. `image` may be a reduced copy.

    An empty mask has no measurements. Of several regions, the largest gives the lengths.

    >>> square = np.pad(np.ones((30, 40), bool), 5)
    >>> found = measure(np.zeros((40, 50, 3), np.uint8), square)
    >>> found["area_px"], round(found["diameter_px"])
    (1200, 50)
    """
    outline = largest_outline(mask)
    if outline is None:
        return {}
    scale = mm_per_pixel or 1
    area, length = int(np.count_nonzero(mask)), perimeter(outline)
    colours, inside = _aligned_patch(image, mask, outline)
    shares = colour_shares(colours[inside])
    mirrors = (np.flipud, np.fliplr)  # about the major axis, then the minor
    values = [
        area * scale**2,
        longest_diameter(outline) * scale,
        length * scale,
        *(float((inside & ~flip(inside)).sum() / inside.sum()) for flip in mirrors),
        *(_mean_distance(colours, flip(colours), inside & flip(inside)) for flip in mirrors),
        length**2 / (4 * math.pi * area),
        _abruptness(colours, inside),
        int((shares >= PRESENT_SHARE).sum()),
        *shares.tolist(),
        bool(mask[0].any() or mask[-1].any() or mask[:, 0].any() or mask[:, -1].any()),
    ]
    return dict(zip(measurement_names(millimetres=mm_per_pixel is not None), values, strict=True))


def longest_diameter(outline: Array) -> float:
    hull = cv2.convexHull(outline).reshape(-1, 2) @ np.array([1, 1j])
    return float(np.abs(hull[:, None] - hull).max()) + 1  # the points are pixel centres


def perimeter(outline: Array) -> float:
    """The border's length.

    Pixel stairs, which would add 5% to a circle, are smoothed away first.
    """
    points = outline @ np.array([1, 1j])
    smooth = (
        sum(
            w * np.roll(points, s) for s, w in zip(range(-3, 4), (1, 3, 5, 6, 5, 3, 1), strict=True)
        )
        / 24
    )
    return float(np.abs(smooth - np.roll(smooth, 1)).sum()) + math.pi  # half a pixel further out


def principal_axes(outline: Array) -> tuple[Array, Array]:
    """The centroid (x, y), and the major and minor unit vectors as rows."""
    moments = cv2.moments(outline)
    angle = math.atan2(2 * moments["mu11"], moments["mu20"] - moments["mu02"]) / 2
    centre = (
        np.array([moments["m10"], moments["m01"]]) / moments["m00"]
        if moments["m00"]
        else outline.mean(axis=0)
    )
    return centre, np.array(
        [[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]]
    )


def colour_shares(lab: Array) -> Array:
    """The share of pixels (n, 3 in CIELAB) nearest to each of COLOURS."""
    references = to_lab(np.array([list(COLOURS.values())], np.uint8))[0]
    nearest = ((references**2).sum(axis=1) - 2 * lab @ references.T).argmin(axis=1)
    return np.bincount(nearest, minlength=len(COLOURS)) / len(lab)


def _aligned_patch(image: Image, mask: Mask, outline: Array) -> tuple[Array, Mask]:
    """The lesion at a fixed size with its major axis level, so pose and resolution drop out."""
    centre, axes = principal_axes(outline)
    reach = _PATCH_MARGIN * (np.abs((outline - centre) @ axes.T).max() + 0.5)
    linear = axes.T * (2 * reach / _PATCH)
    to_mask = np.column_stack([linear, centre - linear.sum(axis=1) * (_PATCH - 1) / 2])
    reduction = np.array([[image.shape[1] / mask.shape[1]], [image.shape[0] / mask.shape[0]]])
    to_image = to_mask * reduction + (reduction - 1) / 2 * [0, 0, 1]
    flags = cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(
        image,
        to_image,
        (_PATCH, _PATCH),
        flags=flags | cv2.INTER_LINEAR,
        borderMode=cv2.BORDER_REPLICATE,
    )
    inside = (
        cv2.warpAffine(
            np.ascontiguousarray(mask).view(np.uint8),
            to_mask,
            (_PATCH, _PATCH),
            flags=flags | cv2.INTER_NEAREST,
        )
        > 0
    )
    inside[_PATCH // 2, _PATCH // 2] |= not inside.any()  # a line thinner than the patch's pixels
    return to_lab(cv2.blur(patch, (3, 3))), inside


def _mean_distance(first: Array, second: Array, where: Mask) -> float:
    return float(np.linalg.norm((first - second)[where], axis=1).mean()) if where.any() else 0.0


def _abruptness(colours: Array, inside: Mask) -> float:
    """The step in lightness across a narrow band on the border, over that across a wide one."""
    solid, light = inside.view(np.uint8), colours[..., 0]
    depth = cv2.distanceTransform(solid, cv2.DIST_L2, 3) - cv2.distanceTransform(
        1 - solid, cv2.DIST_L2, 3
    )

    def step(near: float, far: float) -> float:
        inner, outer = (light[(side * depth > near) & (side * depth <= far)] for side in (1, -1))
        return float(outer.mean() - inner.mean()) if len(inner) and len(outer) else 0.0

    whole = step(6, _PATCH)
    return float(np.clip(step(1.5, 3.5) / whole, 0, 1)) if abs(whole) > 0.5 else 0.0
