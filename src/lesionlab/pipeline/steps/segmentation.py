"""Steps that find the lesion or the skin, and one that cuts the lesion out."""

from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from annotated_types import Ge, Le

from lesionlab.core.types import Mask
from lesionlab.images.geometry import resize, shape_of
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts, Step
from lesionlab.segmentation import sweep
from lesionlab.segmentation.borders import borders_mask
from lesionlab.segmentation.box_theta import box_theta_points
from lesionlab.segmentation.grabcut import automatic_trimap, grabcut_mask
from lesionlab.segmentation.otsu import otsu_mask
from lesionlab.segmentation.outline import as_lesion_map
from lesionlab.segmentation.regions import grow
from lesionlab.segmentation.skin import LEAST_SKIN, skin_region


@dataclass(frozen=True, kw_only=True)
class Outlining(Step):
    def provides(self) -> set[str]:
        return {"mask"}

    def outline(self, sample: Sample) -> Mask:
        raise NotImplementedError

    def apply(self, sample: Sample) -> None:
        mask = self.outline(sample)
        sample.mask = as_lesion_map(mask)
        sample.show(f"{self.name} mask", mask)


@register_step
@dataclass(frozen=True, kw_only=True)
class Otsu(Outlining):
    """Outline by Otsu's threshold."""

    name = "otsu"

    def outline(self, sample: Sample) -> Mask:
        return otsu_mask(sample.image)


@register_step
@dataclass(frozen=True, kw_only=True)
class Borders(Outlining):
    """Outline by the outer border of the brightness band."""

    name = "borders"

    def outline(self, sample: Sample) -> Mask:
        return borders_mask(sample.image)


@register_step
@dataclass(frozen=True, kw_only=True)
class GrabCut(Outlining):
    """Outline by GrabCut from an automatic trimap."""

    name = "grabcut"
    lead_in = ("resize", "close-hair", "fuzzy-enhance")

    seed: Annotated[int, Ge(0), Le(2**31 - 1)] = 0

    def outline(self, sample: Sample) -> Mask:
        trimap = automatic_trimap(sample.image)
        sample.show("trimap", np.array([0, 255, 85, 170], np.uint8)[trimap])
        return grabcut_mask(sample.image, trimap, self.seed)


@register_step
@dataclass(frozen=True, kw_only=True)
class Neutrosophic(Outlining):
    """Outline by sweeping lines across an earlier step's box, or else the whole frame."""

    name = "neutrosophic"
    lead_in = ("resize", "dullrazor")

    use_box: bool = True
    theta: Literal["contrast", "box"] = "contrast"  # "box" suits only a box that fits tightly

    def outline(self, sample: Sample) -> Mask:
        # Equalising lifts the skin's noise to the lesion's contrast, so the sweep looks past it.
        image = sample.image if sample.unequalised is None else sample.unequalised
        box = sample.box if self.use_box else None
        if self.theta == "box":
            points = box_theta_points(image, box)
        else:
            points, stepped = sweep.sweep_box(image, box)
            for title, degrees in stepped.memberships.items():
                sample.show(title, (255 * degrees).round().astype(np.uint8))
        if sample.stages is not None:
            picture = image.copy()
            for x, y in points.round().astype(int).tolist():
                cv2.circle(picture, (x, y), max(1, len(picture) // 170), (0, 255, 255), cv2.FILLED)
            sample.show("sweep points", picture)
        return sweep.fill_chain(sweep.chain_points(points), shape_of(image))


@register_step
@dataclass(frozen=True, kw_only=True)
class Skin(Step):
    """Take all skin as the region to measure. `pixels` names a file to refit the rule on."""

    name = "skin"
    fitter = "lesionlab.training.classical.fitting:fit_skin"
    lead_in = ("resize", "dullrazor", "gaussian")

    pixels: str = ""

    @property
    def fitted(self) -> bool:
        return bool(self.pixels)

    def provides(self) -> set[str]:
        return {"region"}

    def start(self, parts: Parts) -> Action:
        def apply(sample: Sample) -> None:
            sample.region = skin_region(sample.image, parts.get("rule"))
            if sample.region.mean() < LEAST_SKIN:
                sample.region = np.ones_like(sample.region)
                sample.notes.append("little skin colour was found, so the whole frame was used")
            sample.show("skin region", sample.region)

        return apply


@register_step
@dataclass(frozen=True, kw_only=True)
class KeepLesion(Step):
    """Take the lesion and a `margin` (a share of the frame) as the region; `blacken` the rest."""

    name = "keep-lesion"

    margin: Annotated[float, Ge(0), Le(1)] = 0.0
    blacken: bool = True

    def needs(self) -> set[str]:
        return {"mask"}

    def provides(self) -> set[str]:
        return {"region"}

    def apply(self, sample: Sample) -> None:
        assert sample.mask is not None
        lesion = resize(sample.mask, shape_of(sample.image)) > 0
        if not lesion.any():
            lesion = ~lesion
            sample.notes.append("no lesion was outlined, so the whole frame was used")
        sample.region = grow(lesion, self.margin * max(lesion.shape))
        if self.blacken:
            sample.change("lesion alone", sample.image * sample.region[..., None])
