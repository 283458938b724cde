"""Plain facts about a whole frame, from which the input check works."""

import itertools
from dataclasses import dataclass, replace

import cv2
import numpy as np

from lesionlab.core.types import Array, Image, Mask
from lesionlab.images.geometry import lies_across, shape_of, turn_and_resize
from lesionlab.images.surround import unpadded_window

_SIZE = (192, 256)
_SPECK = 0.004  # of the frame


@dataclass(frozen=True)
class Frame:
    contrast: float  # deviation of grey, 0 to 255
    brightest: float  # the 99th percentile of the brightest channel
    burnt: float  # share of the middle that is pure white
    sharpness: float  # fine detail over coarser detail; brightness cancels
    colour: float  # the 98th percentile of the gap between a pixel's channels
    padding: float  # share of the frame in even margins
    second_spot: float  # the second largest dark spot's area over that of the largest
    small: Image
    appearance: Array | None = None

    def without_pixels(self) -> Frame:
        return replace(self, small=self.small[:0].copy(), appearance=plain_appearance(self))


def look_at_frame(image: Image) -> Frame:
    turn = lies_across(shape_of(image), _SIZE)
    if 1 <= min(shape_of(image)) / _SIZE[0] < 2:  # too close for aliasing, and much faster
        small = cv2.resize(cv2.transpose(image) if turn else image, _SIZE[::-1])
    else:
        small = turn_and_resize(image, _SIZE, turn=turn)
    grey = cv2.cvtColor(small, cv2.COLOR_RGB2GRAY)
    half = cv2.pyrDown(grey.astype(np.float32))
    eighth = cv2.pyrDown(cv2.pyrDown(half))
    fine, coarse = (cv2.Laplacian(level, -1) for level in (half, eighth))
    red, green, blue = cv2.split(small[::6, ::6])
    peaks = np.maximum(np.maximum(red, green), blue)
    return Frame(
        contrast=float(half.std()),
        brightest=_percentile(peaks, 99),
        burnt=float((_middle(grey) > 250).mean()),
        # The middle alone counts too, since a dermatoscope's dark rim is always out of focus.
        sharpness=max(_ratio(fine, coarse), _ratio(_middle(fine), _middle(coarse))),
        colour=_percentile(peaks - np.minimum(np.minimum(red, green), blue), 98),
        padding=1 - image[unpadded_window(image)].size / image.size,
        second_spot=second_region(_dark_spots(eighth)),
        small=small,
    )


def second_region(mask: Mask) -> float:
    """The area of the second largest region over that of the largest; specks do not count.

    >>> second_region(np.array([[1, 1, 1, 1, 0, 1]], bool))
    0.25
    """
    stats = cv2.connectedComponentsWithStats(np.ascontiguousarray(mask).view(np.uint8))[2]
    areas = np.sort(stats[1:, cv2.CC_STAT_AREA])
    return float(areas[-2] / areas[-1]) if (areas > _SPECK * mask.size).sum() > 1 else 0.0


def _dark_spots(grey: Array) -> Mask:
    """What is dark by Otsu's threshold, without what reaches a corner, as shadows do."""
    dark = cv2.threshold(grey.astype(np.uint8), 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1]
    for x, y in itertools.product((0, dark.shape[1] - 1), (0, dark.shape[0] - 1)):
        cv2.floodFill(dark, None, (x, y), 0)
    return dark.view(bool)


def _percentile(values: Array, percent: int) -> float:
    rank = values.size * percent // 100
    return float(np.partition(values.ravel(), rank)[rank])


def _middle(picture: Array) -> Array:
    rows, columns = (side // 4 for side in picture.shape)
    return picture[rows:-rows, columns:-columns]


def _ratio(first: Array, second: Array) -> float:
    """Of their root mean squares."""
    return cv2.norm(first) / first.size**0.5 / max(cv2.norm(second) / second.size**0.5, 1e-6)


def plain_appearance(frame: Frame) -> Array:
    """Colour spread and texture, for models without a network.

    Log colours make skin tone a shift.
    """
    if frame.appearance is not None:
        return frame.appearance
    logs = np.log(cv2.pyrDown(frame.small).astype(np.float32) + 8)
    planes = logs @ np.array([[1 / 3, 1, 0], [1 / 3, -1, 1], [1 / 3, 0, -1]], np.float32)
    quantiles = np.percentile(planes[::2, ::2].reshape(-1, 3), [5, 25, 50, 75, 95], axis=0)
    textures = []
    for _ in range(4):
        textures.append(np.abs(cv2.Laplacian(planes, -1)).mean(axis=(0, 1)))
        planes = cv2.pyrDown(planes)
    return np.concatenate([quantiles.ravel(), np.sqrt(textures).ravel()]).astype(np.float32)
