"""Steps that describe the image with numbers."""

from dataclasses import dataclass

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.features import paper_sets
from lesionlab.images.geometry import resize, shape_of
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Step
from lesionlab.preprocessing.brightness import brightness_band
from lesionlab.segmentation.borders import border_edges, inner_and_outer


@register_step
@dataclass(frozen=True, kw_only=True)
class EdgeColorTexture(Step):
    """The 50x256 matrix of edge, colour and texture histograms."""

    name = "edge-color-texture"

    edge: bool = True
    color: bool = True
    texture: bool = True

    def __post_init__(self) -> None:
        if not (self.edge or self.color or self.texture):
            raise LesionlabError(f"{self.name} has edge, color and texture all off; switch one on.")

    def provides(self) -> set[str]:
        return {"features", "matrix"}

    def feature_names(self) -> list[str]:
        return [f"{row}_{column}" for row in paper_sets.MATRIX_ROWS for column in range(256)]

    def apply(self, sample: Sample) -> None:
        matrix = paper_sets.edge_color_texture_matrix(
            sample.image, edge=self.edge, color=self.color, texture=self.texture
        )
        sample.features["matrix"] = matrix
        if sample.stages is not None:
            banded = brightness_band(sample.image)
            titles = ("brightness band", "inner division", "outer division", "border edges")
            sample.stages.update(
                zip(titles, (banded, *inner_and_outer(banded), border_edges(banded)), strict=True)
            )
            sample.show(
                "feature matrix",
                (np.sqrt(matrix) * 640).clip(0, 255).astype(np.uint8).repeat(5, axis=0),
            )


@register_step
@dataclass(frozen=True, kw_only=True)
class ColorTexture(Step):
    """35 colour, GLCM and NGTDM features of the region, or else of the whole frame."""

    name = "color-texture"
    lead_in = ({"step": "resize", "size": (227, 227)}, "dullrazor", "gaussian", "skin")

    def feature_names(self) -> list[str]:
        return list(paper_sets.COLOR_TEXTURE_NAMES)

    def provides(self) -> set[str]:
        return {"features"}

    def apply(self, sample: Sample) -> None:
        region = None if sample.region is None else resize(sample.region, shape_of(sample.image))
        sample.features[self.name] = paper_sets.color_texture_features(sample.image, region)
