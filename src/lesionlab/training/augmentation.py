"""Random changes that a diagnosis must survive: pose, camera, compression and clutter."""

import cv2
import numpy as np
from numpy.random import Generator

from lesionlab.core.types import Array, Image, Mask, Size
from lesionlab.images.geometry import lies_across, resize, shape_of, turn_and_resize


def augment(image: Image, mask: Mask, size: Size, rng: Generator) -> tuple[Image, Array]:
    """Return a changed image of `size`, and its mask (0 to 255) moved with it."""
    if rng.random() < 0.3:
        image = _degrade(image, rng)
    image, target = _pose(image, mask.astype(np.uint8) * 255, size, rng)
    if rng.random() < 0.15:
        _draw_clutter(image, rng)
    if rng.random() < 0.8:
        image = _recolour(image, rng)
    if rng.random() < 0.12:
        image, target = _vignette(image, target, rng)
    if rng.random() < 0.25:  # cameras and decoders differ in sharpness both ways
        amount = rng.uniform(-0.8, 1.0)
        image = cv2.addWeighted(image, 1 + amount, cv2.GaussianBlur(image, (3, 3), 0), -amount, 0)
    return image, target


def turn(image: Image, mask: Mask, size: Size, rng: Generator) -> tuple[Image, Array]:
    """Only flips, and quarter turns where the frame is square."""
    across = rng.random() < 0.5 if size[0] == size[1] else lies_across(shape_of(image), size)
    rows, columns = rng.choice([-1, 1], 2)
    image, target = (
        turn_and_resize(picture, size, turn=across)[::rows, ::columns]
        for picture in (image, mask.astype(np.uint8) * 255)
    )
    return image, target


def bare_skin(image: Image, mask: Mask, rng: Generator) -> Image | None:
    """A frame tiled from a strip well clear of the lesion, to teach that there may be none."""
    height, width = mask.shape
    left, top, across, down = cv2.boundingRect(mask.astype(np.uint8))
    gap = max(height, width) // 16
    strips = [
        image[:, : max(0, left - gap)],
        image[:, left + across + gap :],
        image[: max(0, top - gap)],
        image[top + down + gap :],
    ]
    wide = [s for s in strips if s.shape[0] * s.shape[1] > 0.18 * height * width]
    if not wide:
        return None
    strip = wide[rng.integers(len(wide))]
    return cv2.copyMakeBorder(
        strip, 0, height - strip.shape[0], 0, width - strip.shape[1], cv2.BORDER_REFLECT
    )


def side_by_side(pairs: list[tuple[Image, Array]], rng: Generator) -> tuple[Image, Array]:
    """Two images of one size, and their masks, squeezed into one frame of that size."""
    axis = rng.integers(2)
    frame = np.array(shape_of(pairs[0][0]))
    first = round(frame[axis] * rng.uniform(0.4, 0.6))
    halves = []
    for pictures, length in zip(pairs, (first, frame[axis] - first), strict=True):
        size = (frame * rng.uniform(0.55, 1)).astype(int)
        size[axis] = length
        spare = (frame - size) * (np.arange(2) != axis)
        (top, left), (bottom, right) = spare // 2, spare - spare // 2
        small = (resize(picture, (size[0], size[1])) for picture in pictures)
        halves.append(
            [cv2.copyMakeBorder(p, top, bottom, left, right, cv2.BORDER_REFLECT) for p in small]
        )
    image, mask = (np.concatenate(pictures, axis) for pictures in zip(*halves, strict=True))
    return image, mask


def _degrade(image: Image, rng: Generator) -> Image:
    scale = rng.uniform(0.55, 1.0)
    small = resize(
        image, (max(8, round(image.shape[0] * scale)), max(8, round(image.shape[1] * scale)))
    )
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(45, 96))]
    encoded = cv2.imencode(".jpg", cv2.cvtColor(small, cv2.COLOR_RGB2BGR), quality)[1]
    return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB))


def _pose(image: Image, mask: Array, size: Size, rng: Generator) -> tuple[Image, Array]:
    across = lies_across(shape_of(image), size)
    zoom = np.exp(rng.uniform(np.log(0.8), np.log(1.45), 1) + rng.uniform(-0.08, 0.08, 2))
    scaled = round(size[0] * zoom[0]), round(size[1] * zoom[1])
    image = turn_and_resize(image, scaled, turn=across)
    # A mask has no texture to alias, so it is spared the slow averaging.
    mask = cv2.resize(mask.T if across else mask, scaled[::-1], interpolation=cv2.INTER_LINEAR)
    # Some views are only shifted by whole pixels, so they are as sharp as what the model is served.
    angle = rng.uniform(0, 360) if rng.random() < 0.7 else 180.0 * rng.integers(2)
    centre = np.array([scaled[1] - 1, scaled[0] - 1]) / 2
    matrix = cv2.getRotationMatrix2D(tuple(centre), angle, 1)
    frame = np.array([size[1] - 1, size[0] - 1])
    matrix[:, 2] = (matrix[:, 2] + frame * rng.uniform(0.42, 0.58, 2) - centre).round()
    image, mask = (
        cv2.warpAffine(picture, matrix, (size[1], size[0]), borderMode=cv2.BORDER_REFLECT_101)
        for picture in (image, mask)
    )
    return (cv2.flip(image, 1), cv2.flip(mask, 1)) if rng.random() < 0.5 else (image, mask)


def _recolour(image: Image, rng: Generator) -> Image:
    saturation = np.exp(rng.normal(0, 0.15))
    mixing = saturation * np.eye(3) + (1 - saturation) * np.array([[0.299, 0.587, 0.114]])
    image = cv2.transform(image, mixing + rng.normal(0, 0.01, (3, 3)))
    gains = np.exp(rng.normal(0, 0.05, 3) + rng.normal(-0.03, 0.1))
    if rng.random() < 0.3:  # some cameras balance skin to grey, others leave it pink
        colour = np.array(cv2.mean(image[::4, ::4])[:3]) + 1
        gains *= (colour.mean() / colour) ** rng.random()
    if rng.random() < 0.08:  # melanin absorbs blue most
        gains *= np.array([0.62, 0.5, 0.42]) ** rng.random()
    levels = np.linspace(0, 1, 256)[:, None] ** np.exp(rng.normal(0, 0.12))
    levels = ((levels - 0.6) * np.exp(rng.normal(0, 0.12)) + 0.6) * gains
    return cv2.LUT(image, (levels.clip(0, 1) * 255).round().astype(np.uint8).reshape(256, 1, 3))


def round_field(size: Size, smallest: float, rng: Generator) -> Array:
    """The light in a dermatoscope, whose radius is from `smallest` to half of the diagonal."""
    y, x = np.ogrid[: size[0], : size[1]]
    centre = rng.uniform(0.46, 0.54, 2) * size
    distance = np.hypot(y - centre[0], x - centre[1], dtype=np.float32) / np.hypot(*size)
    return ((rng.uniform(smallest, 0.5) - distance) / rng.uniform(0.01, 0.1) + 0.5).clip(0, 1)


def _vignette(image: Image, mask: Array, rng: Generator) -> tuple[Image, Array]:
    light = round_field(shape_of(mask), 0.33, rng)
    return in_round_field(image, light, rng), mask * (light > 0.2)


def in_round_field(image: Image, light: Array, rng: Generator) -> Image:
    surround = np.full_like(image, 255 if rng.random() < 0.2 else 0)  # white, if it was cut out
    light = light.astype(np.float32)
    return cv2.blendLinear(image, surround, light, 1 - light)


def _draw_clutter(image: Image, rng: Generator) -> None:
    """Hairs, or a stroke of surgical ink near the edge."""
    frame = np.array(image.shape[1::-1])
    t = np.linspace(0, 1, 16)[:, None]
    ink = rng.random() < 0.25
    layer = image.copy()
    for _ in range(rng.integers(1, 3 if ink else 12)):
        points = rng.uniform(-0.1, 1.1, (3, 2))
        if ink:
            points[:, rng.integers(2)] = rng.choice([0.07, 0.93]) + rng.normal(0, 0.04, 3)
        a, b, c = points * frame
        curve = ((1 - t) ** 2 * a + 2 * t * (1 - t) * b + t**2 * c).astype(np.int32)
        colour = np.array([90, 60, 150] if ink else [55, 40, 30]) * rng.uniform(0.4, 1.5)
        cv2.polylines(
            layer, [curve], False, colour.tolist(), int(frame[0]) // 20 if ink else 1, cv2.LINE_AA
        )
    opacity = rng.uniform(0.4, 0.9)
    cv2.addWeighted(layer, opacity, image, 1 - opacity, 0, dst=image)
