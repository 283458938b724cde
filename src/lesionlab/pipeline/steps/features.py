"""Steps that describe the image with numbers."""

from dataclasses import dataclass

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.features import paper_sets
from lesionlab.images.geometry import resize, shape_of
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Step
from lesionlab.preprocessing.brightness import brightness_band, to_grey
from lesionlab.segmentation.borders import border_edges, inner_and_outer


@register_step
@dataclass(frozen=True, kw_only=True)
class EdgeColorTexture(Step):
    """The 50x256 matrix of edge, colour and texture histograms."""

    name = "edge-color-texture"

    edge: bool = True
    color: bool = True
    texture: bool = True
    band: bool = True  # the brightness band, before edges and textures

    def __post_init__(self) -> None:
        if not (self.edge or self.color or self.texture):
            raise LesionlabError(f"{self.name} has edge, color and texture all off; switch one on.")

    def provides(self) -> set[str]:
        return {"features", "matrix"}

    def feature_names(self) -> list[str]:
        on = {"edge": self.edge, "color": self.color, "laws": self.texture}
        rows = [row for row in paper_sets.MATRIX_ROWS if on[row.partition("_")[0]]]
        return [f"{row}_{column}" for row in rows for column in range(256)]

    def apply(self, sample: Sample) -> None:
        matrix = paper_sets.edge_color_texture_matrix(
            sample.image, edge=self.edge, color=self.color, texture=self.texture, band=self.band
        )
        sample.features["matrix"] = matrix
        if sample.stages is not None:
            grey = brightness_band(sample.image) if self.band else to_grey(sample.image)
            sample.show("brightness band" if self.band else "grey", grey)
            if self.edge:
                titles = ("inner division", "outer division", "border edges")
                pictures = (*inner_and_outer(grey), border_edges(grey))
                sample.stages.update(zip(titles, pictures, strict=True))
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

    color: bool = True
    glcm: bool = True
    ngtdm: bool = True

    def __post_init__(self) -> None:
        if not (self.color or self.glcm or self.ngtdm):
            raise LesionlabError(f"{self.name} has color, glcm and ngtdm all off; switch one on.")

    def feature_names(self) -> list[str]:
        on = {"glcm": self.glcm, "ngtdm": self.ngtdm}
        names = paper_sets.COLOR_TEXTURE_NAMES
        return [name for name in names if on.get(name.partition("_")[0], self.color)]

    def provides(self) -> set[str]:
        return {"features"}

    def apply(self, sample: Sample) -> None:
        region = None if sample.region is None else resize(sample.region, shape_of(sample.image))
        kept = np.isin(paper_sets.COLOR_TEXTURE_NAMES, self.feature_names())
        sample.features[self.name] = paper_sets.color_texture_features(sample.image, region)[kept]
