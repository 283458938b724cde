"""Steps in order."""

import itertools
from dataclasses import asdict, dataclass, replace
from typing import Any

from lesionlab.core.types import Size
from lesionlab.pipeline.step import Step


@dataclass(frozen=True)
class Recipe:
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

    def feature_step_count(self) -> int:
        """How many steps it takes to get every feature; the rest only refine scores and outline."""
        return max(
            (n for n, s in enumerate(self.steps, 1) if "features" in s.provides()), default=0
        )

    def before_classifier(self) -> "Recipe":
        """The part that recipes with different last classifiers share."""
        return replace(self, steps=self.steps[:-1]) if self.steps[-1].name == "classifier" else self

    def to_dict(self) -> dict[str, Any]:
        steps = [{"step": step.name, **asdict(step)} for step in self.steps]
        return {"name": self.name, "description": self.description, "steps": steps}
