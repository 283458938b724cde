"""A fitted recipe, ready to run."""

import hashlib
import json
import zlib
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.types import Array
from lesionlab.model.calibration import Calibration, Flag
from lesionlab.model.file import (
    BUNDLED,
    blaming,
    model_path,
    read_manifest,
    read_parts,
    write_model,
)
from lesionlab.model.input_check import InputCheck
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Step
from lesionlab.pipeline.steps import STEPS, step_class
from lesionlab.runtime.graph import running_on


class Model:
    """Get one from `load_model` or `train`. One model can serve many threads."""

    def __init__(
        self,
        manifest: dict[str, Any],
        parts: dict[str, Any],
        name: str = "the model",
        device: str = "cpu",
    ) -> None:
        self.manifest, self.parts, self.name, self.device = manifest, parts, name, device
        with blaming(name):
            self.classes = [str(label) for label in manifest["classes"]]
            recipe = manifest["recipe"]
            steps = tuple(self._step(entry) for entry in recipe["steps"])
            self.recipe = Recipe(recipe["name"], recipe["description"], steps)
            self.calibration = Calibration(**manifest["calibration"])
            self.flag = Flag(**manifest["flag"])
            self.check = InputCheck(**manifest["input_check"], **self.parts_under("check"))
            self.priors = [float(share) for share in manifest["priors"]]
            self.fingerprints: Array = parts["fingerprints"]
            # Those that were not merely held out.
            self.learned: Array = parts.get("learned", self.fingerprints)
            if not len(self.classes) == len(self.priors) == len(self.calibration.bias):
                raise ValueError("the classes do not match the calibration")
            self.flag(self.calibration(np.zeros(len(self.classes))), self.classes)

    def __repr__(self) -> str:
        return f"<lesionlab model {self.recipe.name!r}: {', '.join(self.classes)}>"

    def _step(self, entry: dict[str, Any]) -> Step:
        settings = {key: tuple(v) if isinstance(v, list) else v for key, v in entry.items()}
        if (step := settings.pop("step")) not in STEPS:
            raise LesionlabError(f"{self.name} uses the unknown step {step!r}; upgrade lesionlab.")
        return step_class(step)(**settings)

    def parts_under(self, folder: str) -> dict[str, Any]:
        prefix = f"{folder}/"
        return {k.removeprefix(prefix): v for k, v in self.parts.items() if k.startswith(prefix)}

    @cached_property
    def actions(self) -> list[Action]:
        with blaming(self.name), running_on(self.device):
            return [
                s.start(self.parts_under(f"steps/{n}")) for n, s in enumerate(self.recipe.steps)
            ]

    def feature_actions(self) -> list[Action]:
        return self.actions[: self.recipe.feature_step_count()]

    @cached_property
    def digest(self) -> str:
        """Differs between any two models that could give different results."""
        checksums = [
            zlib.crc32(p if isinstance(p, bytes) else p.tobytes()) for p in self.parts.values()
        ]
        return hashlib.sha256(json.dumps([self.manifest, checksums]).encode()).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.manifest, self.parts, self.name, self.device)  # sessions do not pickle

    def run(self, sample: Sample) -> Array:
        """Take `sample` through every step, and return its scores calibrated for equal priors."""
        return self.calibration(self.raw_scores(sample))

    def raw_scores(self, sample: Sample) -> Array:
        for action in self.actions:
            action(sample)
        assert sample.scores is not None
        return sample.scores

    def save(self, path: AnyPath) -> None:
        write_model(Path(path), self.manifest, self.parts)


def load_model(path: AnyPath | None = None, device: str = "cpu") -> Model:
    """Open a `.lesion` file, or the bundled model. No code from the file is run."""
    file = model_path(path)
    return Model(
        read_manifest(file),
        read_parts(file),
        "the bundled model" if file == BUNDLED else str(path),
        device,
    )


_bundled_model = cache(load_model)


def as_model(model: Model | AnyPath | None) -> Model:
    if isinstance(model, Model):
        return model
    return _bundled_model() if model is None else load_model(model)
