"""Reading and checking recipes before any work starts."""

import dataclasses
import tomllib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, get_args

import pydantic

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import log
from lesionlab.model.migrations import current_settings
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.step import Step
from lesionlab.pipeline.steps import STEPS, step_class
from lesionlab.pipeline.steps.classifier import Preset

PRESETS: tuple[str, ...] = get_args(Preset)
_FOLDER = Path(__file__).parents[1] / "pipeline" / "recipes"
_NETWORK_SHAPE = ("step", "encoder", "size", "outline", "trim", "unpad", "pooling")


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_recipe(
    method: AnyPath,
    options: Mapping[str, Any] | None = None,
    encoder: AnyPath | Sequence[AnyPath] | None = None,
) -> Recipe:
    """Load a built-in recipe or a TOML file, and apply `options` such as {"network.size": ...}.

    RECIPE:PRESET ends the recipe in that classifier. A bare preset means color-texture-svm:PRESET.
    """
    method = f"color-texture-svm:{method}" if method in PRESETS else method
    recipe, _, preset = str(method).rpartition(":")
    method, preset = (
        (recipe, preset) if recipe in built_in_recipes() or preset in PRESETS else (method, "")
    )
    path = _FOLDER / f"{method}.toml" if str(method) in built_in_recipes() else Path(method)
    if not path.is_file():
        raise LesionlabError(
            f"There is no method {str(method)!r}; use a recipe file, "
            f"a preset (see info --methods) or one of {some(built_in_recipes(), 20)}."
        )
    try:
        content = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise LesionlabError(f"{method} is not valid TOML ({error}); correct it.") from None
    if unknown := content.keys() - {"description", "steps"}:
        raise LesionlabError(
            f"{method}: unknown key {some(unknown)}; use description and [[steps]]."
        )
    entries = content.get("steps")
    if (
        not entries
        or not isinstance(entries, list)
        or not all(isinstance(e, dict) for e in entries)
    ):
        raise LesionlabError(
            f'{method} has no steps; add [[steps]] tables, each with step = "NAME".'
        )
    if preset:
        if entries[-1].get("step") != "classifier":
            entries.append({"step": "classifier"})
        entries[-1]["preset"] = preset
    steps = _build_steps(
        entries, {**_encoder_option(entries, encoder, method), **(options or {})}, method
    )
    return Recipe(
        path.stem + (f":{preset}" if preset else ""), str(content.get("description", "")), steps
    )


def recipe_from(base: Model, options: Mapping[str, Any] | None) -> Recipe:
    """The recipe that fine-tunes `base`: its first network, gently and at full size."""
    start = len(base.recipe.unfitted_start())
    names = [step.name for step in base.recipe.steps[start:]]
    if names not in (["network"], ["network", "close-up"]):
        raise LesionlabError(
            f"--from needs a model whose only fitted step is a final network; {base.name} is not."
        )
    *entries, network = base.recipe.to_dict()["steps"][: start + 1]
    if network["teachers"]:  # its other settings suit a long run on a GPU
        network = {key: network[key] for key in _NETWORK_SHAPE}
    entries.append(
        network | {"learning_rate": 3e-4, "grow": False, "frozen_stride": 8, "most_epochs": 0}
    )
    steps = _build_steps(entries, options or {}, base.name)
    return dataclasses.replace(base.recipe, steps=steps)


def _build_steps(
    entries: list[dict[str, Any]], options: Mapping[str, Any], method: AnyPath
) -> tuple[Step, ...]:
    for option, value in options.items():
        name, _, setting = option.partition(".")
        chosen = [entry for entry in entries if entry.get("step") == name]
        if not chosen or not setting:
            raise LesionlabError(
                f"The option {option!r} must be STEP.SETTING with a step of {method}: "
                f"{some((entry.get('step') for entry in entries), 20)}."
            )
        for entry in chosen:
            entry[setting] = value
            if setting != "adapt" and isinstance(entry.get("adapt"), list):
                entry["adapt"] = [other for other in entry["adapt"] if other != setting]
    steps = tuple(_build_step(entry, method) for entry in entries)
    _check_order(steps, method)
    return steps


def _encoder_option(
    entries: list[dict[str, Any]], encoder: AnyPath | Sequence[AnyPath] | None, method: AnyPath
) -> dict[str, Any]:
    if not encoder:
        return {}
    names = [str(e) for e in encoder] if isinstance(encoder, list | tuple) else [str(encoder)]
    steps = [entry.get("step") for entry in entries]
    if "network-stack" in steps:
        return {"network-stack.encoders": names}
    if "network" not in steps or len(names) > 1:
        raise LesionlabError(f"{method} takes {'one' if 'network' in steps else 'no'} --encoder.")
    return {"network.encoder": names[0]}


def _build_step(entry: dict[str, Any], method: AnyPath) -> Step:
    settings = current_settings(entry)
    if entry.get("early_head"):
        log.warning("%s: early_head is no longer trained, and is ignored.", method)
    name = str(settings.pop("step", ""))
    if name not in STEPS:
        raise LesionlabError(f"{method}: there is no step {name!r}; choose from {some(STEPS, 40)}.")
    kind = step_class(name)
    valid = [field.name for field in dataclasses.fields(kind)]
    if unknown := settings.keys() - set(valid):
        raise LesionlabError(
            f"{method}: step {name} has no setting {some(unknown)}; "
            f"it has {some(valid, 30) or 'none'}."
        )
    try:
        return pydantic.TypeAdapter(kind).validate_python(settings)
    except pydantic.ValidationError as error:
        problem = error.errors()[0]
        setting = str(problem["loc"][0])
        raise LesionlabError(
            f"{method}: {name}.{setting} cannot be {settings[setting]!r}. {problem['msg']}."
        ) from None


def _check_order(steps: tuple[Step, ...], method: AnyPath) -> None:
    known: set[str] = set()
    stacked = False
    for before, step in zip(["", *(step.name for step in steps)], steps, strict=False):
        if step.name == "close-up" and before != "network":
            raise LesionlabError(f"{method}: put a network step directly before close-up.")
        for field in sorted(step.needs() - known):
            raise LesionlabError(
                f"{method}: step {step.name} needs {field}; "
                f"put one of {_providers(field)} before it."
            )
        if stacked:
            raise LesionlabError(
                f"{method}: a step fitted on the holdout must come last; "
                f"move {step.name} before it."
            )
        stacked = getattr(step, "fit_on", "") == "holdout"
        known |= step.provides()
    if "scores" not in known:
        raise LesionlabError(f"{method} gives no scores; add one of {_providers('scores')}.")


def _providers(field: str) -> str:
    return some((name for name in STEPS if field in step_class(name)().provides()), 20)
