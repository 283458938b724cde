"""Steps in order."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

from lesionlab.core.types import Size
from lesionlab.pipeline.step import Step


@dataclass(frozen=True)
class Recipe:
    """Steps in order. Get one from `load_recipe` or `make_recipe`."""

    name: str
    description: str
    steps: tuple[Step, ...]

    def provides(self) -> set[str]:
        return {field for step in self.steps for field in step.provides()}

    def input_size(self) -> Size | None:
        return next(filter(None, (step.input_size() for step in self.steps)), None)

    def unfitted_start(self) -> tuple[Step, ...]:
        """The steps before the first fitted one: all that may be cached without a leak."""
        return tuple(itertools.takewhile(lambda step: not step.fitted, self.steps))

    def unlearned_step_count(self) -> int:
        """How many steps come before the first that learns from the data. Folds share them."""
        return len(list(itertools.takewhile(lambda step: not step.learns, self.steps)))

    def feature_step_count(self) -> int:
        """How many steps it takes to get every feature; the rest only refine scores and outline."""
        return max(
            (n for n, s in enumerate(self.steps, 1) if "features" in s.provides()), default=0
        )

    def before_classifier(self) -> Recipe:
        """The part that recipes with different last classifiers share."""
        return replace(self, steps=self.steps[:-1]) if self.steps[-1].name == "classifier" else self

    def identity(self) -> list[Any]:
        """Equal only for recipes that compute the same."""
        return [[step.name, step.settings(), step.identity()] for step in self.steps]

    def to_dict(self) -> dict[str, Any]:
        steps = [{"step": step.name, **step.settings()} for step in self.steps]
        return {"name": self.name, "description": self.description, "steps": steps}
