"""The named feature sets, from a decoded image to a vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Array, Mask, Size
from lesionlab.features.abcd import measurement_names
from lesionlab.images.decode import Decoded, read_image
from lesionlab.inference.analyzer import Analyzer, Prior, check_scale, given_mask
from lesionlab.inference.batch.runner import Item
from lesionlab.inference.result import Result
from lesionlab.model.model import Model, as_model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.registry import all_steps
from lesionlab.pipeline.runner import run_steps, sample_of
from lesionlab.segmentation.outline import as_lesion_map

_OF_A_MODEL = ("abcd", "embedding")


def feature_steps() -> list[str]:
    """The steps that describe an image without training."""
    steps = (kind() for kind in all_steps().values())
    return [step.name for step in steps if "features" in step.provides() and not step.fitted]


@dataclass(frozen=True)
class FeatureSet:
    name: str
    model: Model | None = None
    mm_per_pixel: float | None = None
    own_scale: tuple[str, ...] = ()  # more columns, for files that state their scale

    def __post_init__(self) -> None:
        check_scale(self.mm_per_pixel)
        if self.name not in _OF_A_MODEL and self.name not in feature_steps():
            raise LesionlabError(
                f"There is no feature set {self.name!r}; "
                f"choose from {some([*_OF_A_MODEL, *feature_steps()], 20)}."
            )

    @cached_property
    def _recipe(self) -> Recipe:
        if self.name in _OF_A_MODEL:
            return as_model(self.model).recipe
        from lesionlab.pipeline.building import run_alone  # Pydantic would slow a model's start

        return run_alone(all_steps()[self.name])

    @property
    def takes_mask(self) -> bool:
        return self.name == "abcd" or (
            self.name != "embedding" and "mask" in self._recipe.steps[-1].needs()
        )

    def input_size(self) -> Size | None:
        return self._recipe.input_size()

    def settings(self) -> str:
        model = as_model(self.model).digest if self.takes_mask or self.name == "embedding" else None
        steps = self._recipe.identity()
        return f"features {self.name} {steps} {model} {self.mm_per_pixel} {self.own_scale}"

    def names(self) -> list[str]:
        if self.name == "abcd":
            return [*measurement_names(millimetres=self.mm_per_pixel is not None), *self.own_scale]
        if self.name == "embedding":
            vector = self.describe("", Decoded(np.zeros((64, 64, 3), np.uint8), (64, 64))).features
            return [f"embedding_{n}" for n in range(np.size(vector))]  # type: ignore[arg-type]
        return self._recipe.steps[-1].feature_names()

    def __call__(self, item: Item) -> Result:
        decoded = read_image(item.path, self.input_size())
        return self.describe(item.name, decoded, given_mask(item, decoded))

    def describe(self, name: str, decoded: Decoded, mask: Mask | None = None) -> Result:
        if self.name == "abcd":
            model = as_model(self.model)
            analyzer = Analyzer(
                model, Prior.of("equal", model), input_check=False, mm_per_pixel=self.mm_per_pixel
            )
            if found := analyzer.analyze(name, decoded, mask)[0].measurements:
                values = np.array([found.get(column, np.nan) for column in self.names()], float)
                return Result(name, reason="; ".join(decoded.notes), features=values)
            return Result(name, "unsuitable", "no lesion was outlined")
        sample = sample_of(decoded)
        if self.name == "embedding":
            model = as_model(self.model)
            vector = run_steps(model.feature_actions(), sample).features.get("embedding")
            if vector is None:
                raise LesionlabError(
                    f"{model.name} has no embedding; use a model with one network."
                )
        else:
            if self.takes_mask:
                sample.mask = self._outline(decoded) if mask is None else as_lesion_map(mask)
            run_steps((step.start({}) for step in self._recipe.steps), sample)
            (vector,) = sample.features.values()
        return Result(name, reason="; ".join(sample.notes), features=vector.ravel())

    def _outline(self, decoded: Decoded) -> Array:
        model = as_model(self.model)
        model.run(sample := sample_of(decoded))
        if sample.mask is None:
            raise LesionlabError(f"{model.name} draws no outlines for {self.name}; give --masks.")
        return sample.mask
