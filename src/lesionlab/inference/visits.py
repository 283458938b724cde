"""How a lesion differs between two photographs of it."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Array, Image, Mask, Size
from lesionlab.features.abcd import to_lab
from lesionlab.features.frame import look_at_frame
from lesionlab.images.decode import Decoded
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.inference.alignment import align, warp
from lesionlab.inference.border import follow_border
from lesionlab.model.model import Model
from lesionlab.pipeline.runner import sample_of
from lesionlab.pipeline.sample import Sample
from lesionlab.segmentation.outline import fill_outline, largest_outline, trace_outline
from lesionlab.segmentation.regions import field_of_view, grow

SIDE = 800
_NO_MATCH = (
    "the skin around the lesion does not match; check that both show one lesion, in focus and "
    "with plenty of skin around it"
)


@dataclass(frozen=True)
class Visit:
    name: str
    image: Image
    lesion: Mask
    by_model: bool
    refusal: str = ""

    @classmethod
    def of(cls, name: str, decoded: Decoded, model: Model, mask: Mask | None = None) -> Visit:
        image = resize(decoded.image, size := size_within(shape_of(decoded.image), SIDE))
        if mask is not None:
            return cls(name, image, resize(mask, size), by_model=False)
        model.assess(sample := _looked_at(image, model))
        refusal = model.check(sample, look_at_frame(image))
        return cls(name, image, _lesion_of(sample), by_model=True, refusal=refusal)


@dataclass(frozen=True)
class Difference:
    """If `aligned`, both visits lie in the earlier one's frame and light."""

    before: Visit = field(repr=False)
    after: Visit = field(repr=False)
    aligned: bool = False
    reason: str = ""  # why there is no figure
    area_ratio: float | None = None  # after over before
    colour_change: float | None = None  # the mean CIELAB distance where both are lesion
    runs_off_frame: bool = False
    recoloured: Array | None = field(default=None, repr=False)  # that distance at each pixel


def compare_visits(before: Visit, after: Visit, model: Model) -> Difference:
    alignment = align(before.image, before.lesion, after.image, after.lesion)
    if alignment is None:
        return Difference(before, after, reason=_NO_MATCH)
    shift, size = _canvas(before, after, alignment.pose)
    first, first_view = _laid(before, shift, size)
    second, second_view = _laid(after, shift @ alignment.pose, size)
    both = first_view & second_view
    skin = both & ~grow(first.lesion | second.lesion, 0.02 * max(size))
    skin &= field_of_view(first.image) & field_of_view(second.image)
    relit = _relit(second.image, first.image, skin)
    shown = replace(first, image=first.image * first_view[..., None])
    found = Difference(shown, replace(second, image=relit * second_view[..., None]), aligned=True)
    if reason := _why_no_figure(first, second):
        return replace(found, reason=reason)

    earlier, later = first.lesion, second.lesion
    filled = np.where(second_view[..., None], relit, first.image)
    if after.by_model:  # in the same pose, light and surroundings, the model's outlines agree best
        again = _lesion_of(_looked_at(filled, model))
        later = again if (again & earlier).any() else later
        later = follow_border(first.image, earlier, filled, later) & second_view
    elif before.by_model:  # or a person's looser style would be read as growth
        earlier = follow_border(filled, later, first.image, earlier) & first_view
    # What lies beyond one photograph's edge is unknown there, unless its lesion ends before it.
    cut = [_touches_edge(visit.lesion) for visit in (before, after)]
    later, earlier = later & (first_view | (not cut[0])), earlier & (second_view | (not cut[1]))
    if not (earlier & later).any():
        return replace(found, reason="the two outlines do not overlap; correct them")
    distance = cv2.GaussianBlur(to_lab(relit) - to_lab(first.image), (0, 0), max(size) / 130)
    recoloured = np.linalg.norm(distance, axis=2) * (earlier & later)
    return replace(
        found,
        before=replace(found.before, lesion=earlier),
        after=replace(found.after, lesion=later),
        area_ratio=float(later.sum() / earlier.sum()),
        colour_change=float(recoloured[earlier & later].mean()),
        runs_off_frame=any(cut),
        recoloured=recoloured,
    )


def _looked_at(image: Image, model: Model) -> Sample:
    if "mask" not in model.recipe.provides():
        raise LesionlabError(f"{model.name} draws no outlines; give your own, or another model.")
    model.raw_scores(sample := sample_of(Decoded(image, shape_of(image))))
    return sample


def _lesion_of(sample: Sample) -> Mask:
    assert sample.mask is not None
    return fill_outline(trace_outline(sample.mask, sample.size), sample.size)


def _why_no_figure(first: Visit, second: Visit) -> str:
    if first.refusal and second.refusal:  # one that matches an accepted image shows skin too
        return f"the model refuses both images ({first.refusal})"
    if not (first.lesion & second.lesion).any():
        return "the outlines do not lie on one lesion; draw them yourself"
    return ""


def _canvas(before: Visit, after: Visit, pose: Array) -> tuple[Array, Size]:
    """The earlier frame's place on a canvas that also holds the later lesion, and its size."""
    frame = np.array(shape_of(before.image)[::-1])
    outline = largest_outline(after.lesion)
    points = frame[None] / 2 if outline is None else outline @ pose[:2, :2].T + pose[:2, 2]
    start = np.floor(points.min(axis=0)).clip(-frame // 2, 0)
    stop = np.ceil(points.max(axis=0)).clip(frame, frame * 3 // 2)
    width, height = (stop - start).astype(int).tolist()
    return np.array([[1, 0, -start[0]], [0, 1, -start[1]], [0, 0, 1]]), (height, width)


def _laid(visit: Visit, pose: Array, size: Size) -> tuple[Visit, Mask]:
    """The visit on the canvas, and the part of the canvas that it shows."""
    image, lesion, view = (
        warp(picture, pose, size)
        for picture in (visit.image, visit.lesion, np.ones_like(visit.lesion))
    )
    return replace(visit, image=image, lesion=lesion), view


def _relit(image: Image, like: Image, skin: Mask) -> Image:
    """Match the skin's colour with a gain for each channel that may slope across the frame."""
    if not skin.any():
        return image
    rows, columns = np.indices(skin.shape, np.float32) / max(skin.shape)
    places = np.stack([np.ones_like(rows), rows, columns], axis=-1)
    lifted = image.astype(np.float32) + 4  # keeps black pixels out of the logarithm
    gains = np.log((like[skin] + np.float32(4)) / lifted[skin])
    plane = np.linalg.lstsq(places[skin][::5], gains[::5])[0]
    return (lifted * np.exp((places @ plane).clip(-2, 2)) - 4).round().clip(0, 255).astype(np.uint8)


def _touches_edge(mask: Mask) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())
