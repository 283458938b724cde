"""A fitted recipe, ready to run."""

import hashlib
import json
import zlib
from collections.abc import Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.core.traits import columns_for
from lesionlab.core.types import Array
from lesionlab.model.calibration import IMAGE_TYPES, Calibration, Flag, image_type_of, type_features
from lesionlab.model.ensemble import averaging, member_folder
from lesionlab.model.file import (
    SHIPPED,
    blaming,
    model_path,
    read_manifest,
    read_parts,
    write_model,
)
from lesionlab.model.input_check import InputCheck
from lesionlab.model.inputs import Input, evidence_of
from lesionlab.model.judge import Basis, Finding, Judge, Rule, Verdict
from lesionlab.model.lesion_free import withhold_outline
from lesionlab.model.manifest import Manifest
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.registry import find_step
from lesionlab.pipeline.runner import run_steps
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Step
from lesionlab.runtime.graph import running_on
from lesionlab.runtime.in_memory import InMemory

_SHIPPED_NAMES = {file: f"the {name} model" for name, file in SHIPPED.items()}


class Model:
    """Get one from `load_model` or `train`. One model can serve many threads."""

    def __init__(
        self,
        manifest: Manifest,
        parts: dict[str, Any],
        name: str = "the model",
        device: str = "cpu",
    ) -> None:
        self.manifest, self.parts, self.name, self.device = manifest, parts, name, device
        with blaming(name):
            self.classes = [str(label) for label in manifest["classes"]]
            if len(self.classes) < 2:
                raise ValueError("it has fewer than two classes")
            self.lesion_free = [str(label) for label in manifest["lesion_free"]]
            recipe = manifest["recipe"]
            steps = tuple(self._step(entry) for entry in recipe["steps"])
            self.recipe = Recipe(recipe["name"], recipe["description"], steps)
            if "scores" not in self.recipe.provides():
                raise ValueError("no step gives scores")
            self.calibration = Calibration(**manifest["calibration"])
            self.flag = Flag(**manifest["flag"])
            self.type_rule: Array | None = parts.get("image_type")
            self.member_count = int(manifest["members"])
            self.inputs = [Input(**record) for record in manifest["inputs"]]
            self._calibrations = {"": self.calibration} | {
                name: Calibration(**manifest["image_types"][name]["calibration"])
                for name in (() if self.type_rule is None else IMAGE_TYPES)
            }
            self.verdict = Judge(self.classes, self.flag, _rules(manifest))
            self.check = InputCheck(**manifest["input_check"], **self.parts_under("check"))
            self.priors = [float(share) for share in manifest["priors"]]
            self.fingerprints: Array = parts["fingerprints"]
            # Those that were not merely held out.
            self.learned: Array = parts.get("learned", self.fingerprints)
            self._check_shapes()

    def _check_shapes(self) -> None:
        count = len(self.classes)
        rows = [self.priors, *(calibration.bias for calibration in self._calibrations.values())]
        rows += [rule.floors for rule in self.verdict.rules.values() if rule.floors]
        rows += [row for column in self.inputs for row in column.evidence]
        if any(np.array(row, float).shape != (count,) for row in rows):
            raise ValueError("the classes do not match the calibration")
        for column in self.inputs:
            if len(column.evidence) != len(column.levels or column.knots):
                raise ValueError(f"the input {column.name} is inconsistent")
            column.shares("1")
        if self.member_count > 1 + len(self.parts):
            raise ValueError("it lacks members")
        for basis in {*self.verdict.rules, *(Basis((name,), False) for name in self._calibrations)}:
            evidence = np.zeros((len(self.inputs) * basis.inputs, count))
            self.verdict(
                [
                    Finding(name, self._calibrations[name](np.zeros(count)), evidence)
                    for name in basis.image_types
                ]
            )

    def __repr__(self) -> str:
        return f"<lesionlab model {self.recipe.name!r}: {', '.join(self.classes)}>"

    def _step(self, entry: dict[str, Any]) -> Step:
        settings = {key: _with_tuples(value) for key, value in entry.items()}
        if not (kind := find_step(name := str(settings.pop("step")))):
            raise LesionlabError(
                f"{self.name} uses the unknown step {name!r}; bring its plugin with --plugin or "
                "an import, or upgrade lesionlab."
            )
        if unknown := settings.keys() - kind().settings().keys():
            raise LesionlabError(
                f"{self.name} gives the step {name} the unknown setting {some(unknown)}; "
                "use the version of the step that trained it."
            )
        return kind(**settings)

    def parts_under(self, folder: str) -> dict[str, Any]:
        prefix = f"{folder}/"
        return {k.removeprefix(prefix): v for k, v in self.parts.items() if k.startswith(prefix)}

    def _started(self, member: int, first: int = 0) -> list[Action]:
        with blaming(self.name), running_on(self.device):
            return [
                step.start(self.parts_under(member_folder(member, number)))
                for number, step in list(enumerate(self.recipe.steps))[first:]
            ]

    @cached_property
    def _first_member(self) -> list[Action]:
        return self._started(0)

    @cached_property
    def actions(self) -> list[Action]:
        if self.member_count == 1:
            return self._first_member
        shared = self.recipe.unlearned_step_count()
        others = [self._started(member, shared) for member in range(1, self.member_count)]
        return [*self._first_member[:shared], averaging([self._first_member[shared:], *others])]

    def feature_actions(self) -> list[Action]:
        return self._first_member[: self.recipe.feature_step_count()]

    def chosen_inputs(self, names: Sequence[str] | None) -> list[Input]:
        """The inputs that `--inputs` names. By default they are those that the user trained with.

        Nobody named a shipped model's, so a data set's columns never reach it unasked.
        """
        if names is None:
            return [] if self.name in _SHIPPED_NAMES.values() else self.inputs
        known = [column.name for column in self.inputs]
        if unknown := [name for name in names if not any(columns_for(k, [name]) for k in known)]:
            raise LesionlabError(
                f"There is no input {some(unknown)}; {self.name} takes {some(known, 30) or 'none'}."
            )
        return [column for column in self.inputs if columns_for(column.name, names)]

    @cached_property
    def digest(self) -> str:
        """Differs between any two models that could give different results."""
        facts = [self.manifest, self.recipe.identity(), list(map(_checksum, self.parts.values()))]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.manifest, self.parts, self.name, self.device)  # sessions do not pickle

    def run(self, sample: Sample) -> Array:
        """Take `sample` through every step, and return its scores calibrated for equal priors."""
        self.raw_scores(sample)
        return self.assess(sample).scores

    def assess(
        self, sample: Sample, weights: Array | float = 1.0, inputs: Sequence[Input] | None = None
    ) -> Verdict:
        """Of a sample that has been through every step. All but `inputs` count as missing.

        It loses its outline if its top class, under a prior's `weights`, has no single lesion.
        """
        evidence = evidence_of(self.inputs, sample.metadata, len(self.classes))
        if inputs is not None:
            evidence[[n for n, column in enumerate(self.inputs) if column not in inputs]] = np.nan
        scores = self.image_scores(sample)
        verdict = self.verdict([Finding(sample.image_type, scores, evidence)])
        top_class = self.classes[int((verdict.scores * weights).argmax())]
        withhold_outline(sample, top_class, self.lesion_free)
        return verdict

    def image_scores(self, sample: Sample) -> Array:
        """The calibrated scores without any input. This also sets the sample's image type."""
        assert sample.scores is not None
        if self.type_rule is not None and (features := type_features(sample)) is not None:
            sample.image_type = image_type_of(features, self.type_rule)
        return self.calibration_for(sample.image_type)(sample.scores)

    def calibration_for(self, image_type: str) -> Calibration:
        return self._calibrations.get(image_type, self.calibration)

    def raw_scores(self, sample: Sample) -> Array:
        run_steps(self.actions, sample)
        assert sample.scores is not None
        return sample.scores

    def check_saveable(self) -> None:
        for part in self.parts.values():
            if isinstance(part, InMemory):
                raise LesionlabError(cannot_save(part.reason))

    def save(self, path: AnyPath) -> None:
        """Write a `.lesion` file, or say why the model cannot be one."""
        self.check_saveable()
        write_model(Path(path), self.manifest, self.parts)


def _rules(manifest: Manifest) -> dict[Basis, Rule]:
    rules = {Basis(("",), False): Rule([1], manifest["flag"]["threshold"], manifest["floors"])}
    for name, point in manifest["image_types"].items():
        rules[Basis((name,), False)] = Rule([1], point["threshold"], point["floors"])
    for mix in manifest["combinations"]:
        basis = Basis(tuple(mix["image_types"]), mix["inputs"])
        rules[basis] = Rule(mix["weights"], mix["threshold"], mix["floors"])
    return rules


def cannot_save(reason: str) -> str:
    return (
        f"This model cannot be saved, since {reason} and model files hold no pickles; "
        "it can still be trained without `out`, and compared."
    )


def _checksum(part: Any) -> int:
    if isinstance(part, InMemory):
        return id(part)
    return zlib.crc32(part if isinstance(part, bytes) else part.tobytes())


def load_model(path: AnyPath | None = None, device: str = "cpu") -> Model:
    """Open a model. No code from the file is run, and nothing that it names is imported.

    Parameters
    ----------
    path
        A `.lesion` file, or `"fast"` for the int8 model. The default is the bundled model.
    device
        `cpu`, or `cuda` with `onnxruntime-gpu`.

    Returns
    -------
    Model
        The model, ready for `analyze`, `evaluate` and `train(from_model=...)`.

    Examples
    --------
    >>> load_model().classes[:2]
    ['MEL', 'NV']
    """
    file = model_path(path)
    return Model(
        read_manifest(file),
        read_parts(file),
        _SHIPPED_NAMES.get(file, str(path)),
        device,
    )


_bundled_model = cache(load_model)


def as_model(model: Model | AnyPath | None, device: str = "cpu") -> Model:
    """A model that is already open stays on its device, unless another than the CPU is named."""
    if not isinstance(model, Model):
        return _bundled_model(None, device) if model is None else load_model(model, device)
    if device in ("cpu", model.device):
        return model
    return Model(model.manifest, model.parts, model.name, device)


def _with_tuples(value: Any) -> Any:
    """JSON gives lists, but steps are compared and hashed."""
    return tuple(map(_with_tuples, value)) if isinstance(value, list) else value
