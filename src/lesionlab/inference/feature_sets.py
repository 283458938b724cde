"""The named feature sets, from a decoded image to a vector."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Mask, Size
from lesionlab.features.abcd import measurement_names
from lesionlab.images.decode import Decoded, read_image
from lesionlab.inference.analyzer import Analyzer, Prior, check_scale, given_mask
from lesionlab.inference.batch.runner import Item
from lesionlab.inference.result import Result
from lesionlab.model.model import Model, as_model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action

FEATURE_SETS = ("edge-color-texture", "color-texture", "embedding", "abcd")
_RECIPES = {"edge-color-texture": "edge-color-texture", "color-texture": "color-texture-svm"}


@dataclass(frozen=True)
class FeatureSet:
    name: str
    model: Model | None = None
    mm_per_pixel: float | None = None
    own_scale: tuple[str, ...] = ()  # more columns, for files that state their scale

    def __post_init__(self) -> None:
        check_scale(self.mm_per_pixel)
        if self.name not in FEATURE_SETS:
            raise LesionlabError(
                f"There is no feature set {self.name!r}; choose from {some(FEATURE_SETS)}."
            )

    @cached_property
    def _recipe(self) -> Recipe:
        from lesionlab.training.recipe_files import load_recipe

        return (
            load_recipe(_RECIPES[self.name])
            if self.name in _RECIPES
            else as_model(self.model).recipe
        )

    @property
    def _actions(self) -> list[Action]:
        if self.name in _RECIPES:
            return [step.start({}) for step in self._recipe.unfitted_start()]
        return as_model(self.model).feature_actions()

    def input_size(self) -> Size | None:
        return self._recipe.input_size()

    def settings(self) -> str:
        model = None if self.name in _RECIPES else as_model(self.model).digest
        return f"features {self.name} {model} {self.mm_per_pixel} {self.own_scale}"

    def names(self) -> list[str]:
        if self.name == "abcd":
            return [*measurement_names(millimetres=self.mm_per_pixel is not None), *self.own_scale]
        if self.name == "embedding":
            vector = self.describe("", Decoded(np.zeros((64, 64, 3), np.uint8), (64, 64))).features
            return [f"embedding_{n}" for n in range(np.size(vector))]  # type: ignore[arg-type]
        from lesionlab.features.paper_sets import COLOR_TEXTURE_NAMES, MATRIX_ROWS

        if self.name == "color-texture":
            return list(COLOR_TEXTURE_NAMES)
        return [f"{row}_{column}" for row in MATRIX_ROWS for column in range(256)]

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
        sample = Sample(decoded.image, decoded.size)
        for action in self._actions:
            action(sample)
        vector = sample.features.get("matrix" if self.name == "edge-color-texture" else self.name)
        if vector is None:
            raise LesionlabError(
                f"{as_model(self.model).name} has no embedding; use a model with one network."
            )
        return Result(
            name, reason="; ".join([*decoded.notes, *sample.notes]), features=vector.ravel()
        )
