"""Make a later visit from one photograph, with a lesion that has grown by a known factor."""

import cv2
import numpy as np


def moved(picture, affine):
    if picture.dtype == bool:
        return cv2.warpAffine(picture.astype(np.float32), affine, picture.shape[::-1]) > 0.5
    return cv2.warpAffine(picture, affine, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)


def centre_of(mask):
    return np.argwhere(mask).mean(axis=0)[::-1]


def pasted(image, mask, affine, rim):
    """The image with a moved copy of its lesion, which fades into the skin over `rim` pixels."""
    grown = moved(mask, affine) | mask
    distance = cv2.distanceTransform((~grown).view(np.uint8), cv2.DIST_L2, 3)
    blend = (2 - distance / rim).clip(0, 1)[..., None]
    return blend * moved(image, affine) + (1 - blend) * image, grown


def enlarged(image, mask, growth, rng):
    """The image and mask with the whole lesion enlarged over its own skin."""
    affine = cv2.getRotationMatrix2D(centre_of(mask).tolist(), 0, np.sqrt(growth))
    return pasted(image, mask, affine, 0.015 * mask.shape[1])


def with_a_lobe(image, mask, growth, rng):
    """The image and mask with new pigment on one side, and the rest of the lesion as it was."""
    angle = rng.uniform(0, 2 * np.pi)
    for reach in range(1, mask.shape[1]):
        affine = cv2.getRotationMatrix2D(centre_of(mask).tolist(), 180, 0.8)
        affine[:, 2] += reach * np.array([np.cos(angle), np.sin(angle)])
        if (moved(mask, affine) | mask).sum() >= growth * mask.sum():
            break
    copy, grown = pasted(image, mask, affine, 0.005 * mask.shape[1])
    return np.minimum(copy, image), grown


def later_visit(image, mask, growth, rng, grow=enlarged):
    """The grown lesion, turned, zoomed, relit and compressed again; None if it leaves a frame."""
    later, grown = grow(image, mask, growth, rng)
    width = mask.shape[1]
    turn, zoom = rng.uniform(0, 360), rng.uniform(0.8, 1.2)
    camera = cv2.getRotationMatrix2D(centre_of(mask).tolist(), turn, zoom)
    camera[:, 2] += rng.uniform(-0.04, 0.04, 2) * width
    if any(m[[0, -1]].any() or m[:, [0, -1]].any() for m in (grown, moved(grown, camera))):
        return None
    slope = 1 + rng.uniform(-0.1, 0.1) * np.linspace(-1, 1, width)[:, None]
    light = rng.uniform(0.8, 1.1) * rng.uniform(0.93, 1.07, 3) * slope
    later = moved(later.astype(np.float32), camera) / 255
    later = 255 * later ** rng.uniform(0.85, 1.15) * light
    later = (later + rng.normal(0, 2, later.shape)).clip(0, 255).astype(np.uint8)
    return cv2.imdecode(cv2.imencode(".jpg", later, [cv2.IMWRITE_JPEG_QUALITY, 85])[1], 1)
