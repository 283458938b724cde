"""Steps that change the image."""

from dataclasses import dataclass
from typing import Annotated

from annotated_types import Gt

from lesionlab import preprocessing
from lesionlab.core.types import Size
from lesionlab.images.geometry import resize, shape_of, size_within
from lesionlab.pipeline.network_steps import Side
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Step


@register_step
@dataclass(frozen=True, kw_only=True)
class Resize(Step):
    """Stretch the image to `size` (height, width)."""

    name = "resize"

    size: tuple[Side, Side] = (256, 256)

    def input_size(self) -> Size:
        return self.size

    def apply(self, sample: Sample) -> None:
        sample.change("resized", resize(sample.image, self.size))


@register_step
@dataclass(frozen=True, kw_only=True)
class DullRazor(Step):
    """Remove long, thin, dark strands, and leave dots and pigment network."""

    name = "dullrazor"

    def apply(self, sample: Sample) -> None:
        hair = preprocessing.find_hair(sample.image)
        sample.show("hair mask", hair)
        sample.change("hair removed", preprocessing.interpolate_hair(sample.image, hair))


@register_step
@dataclass(frozen=True, kw_only=True)
class CloseHair(Step):
    """Remove all thin dark detail by morphological closing."""

    name = "close-hair"

    def apply(self, sample: Sample) -> None:
        sample.change("hair closed", preprocessing.close_hair(sample.image))


@register_step
@dataclass(frozen=True, kw_only=True)
class Gaussian(Step):
    """Smooth with a 3x3 Gaussian filter."""

    name = "gaussian"

    sigma: Annotated[float, Gt(0)] = 0.5

    def apply(self, sample: Sample) -> None:
        sample.change("smoothed", preprocessing.gaussian_smooth(sample.image, self.sigma))


@register_step
@dataclass(frozen=True, kw_only=True)
class Equalize(Step):
    """Equalise the histogram of luminance."""

    name = "equalize"

    def apply(self, sample: Sample) -> None:
        sample.unequalised = resize(sample.image, size_within(shape_of(sample.image), 256))
        sample.change("equalised", preprocessing.equalize(sample.image))


@register_step
@dataclass(frozen=True, kw_only=True)
class FuzzyEnhance(Step):
    """Raise contrast through a fuzzy membership, per channel."""

    name = "fuzzy-enhance"

    def apply(self, sample: Sample) -> None:
        sample.change("fuzzy enhanced", preprocessing.fuzzy_enhance(sample.image))


@register_step
@dataclass(frozen=True, kw_only=True)
class BrightnessBand(Step):
    """Turn grey, and blacken the darkest and the brightest values."""

    name = "brightness-band"

    def apply(self, sample: Sample) -> None:
        sample.change(
            "brightness band",
            preprocessing.brightness_band(sample.image)[..., None].repeat(3, axis=2),
        )
