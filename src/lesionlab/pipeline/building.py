"""From entries, which are a step's name and settings, to checked steps."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pydantic

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import log
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.registry import all_steps, find_step
from lesionlab.pipeline.step import Given, Step

Encoder = AnyPath | Sequence[AnyPath] | None


def entry_of(step: Step) -> dict[str, Any]:
    entry = {"step": step.name, **step.settings()}
    if adapt := entry.get("adapt"):
        entry["adapt"] = list(adapt)
    return entry | ({"given": given} if (given := getattr(step, "given", None)) else {})


def run_alone(kind: type[Step]) -> Recipe:
    """A step with its defaults, after those that prepare the image for it."""
    entries = [{"step": entry} if isinstance(entry, str) else entry for entry in kind.lead_in]
    return Recipe(kind.name, "", (*(_build_step(entry, kind.name) for entry in entries), kind()))


def build_steps(
    entries: list[dict[str, Any]],
    method: AnyPath,
    options: Mapping[str, Any] | None,
    encoder: Encoder = None,
) -> tuple[Step, ...]:
    """`method` names the recipe in messages."""
    for option, value in {**_encoder_option(entries, encoder, method), **(options or {})}.items():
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
    entries: list[dict[str, Any]], encoder: Encoder, method: AnyPath
) -> dict[str, Any]:
    if not encoder:
        return {}
    names = [str(e) for e in encoder] if isinstance(encoder, list | tuple) else [str(encoder)]
    for name in (str(entry.get("step")) for entry in entries):
        settings = kind().settings() if (kind := find_step(name)) else {}
        if "encoders" in settings:
            return {f"{name}.encoders": names}
        if "encoder" in settings:
            if len(names) > 1:
                raise LesionlabError(f"{method} takes one --encoder.")
            return {f"{name}.encoder": names[0]}
    raise LesionlabError(f"{method} takes no --encoder.")


def _build_step(entry: Mapping[str, Any], method: AnyPath) -> Step:
    settings = dict(entry)
    if settings.pop("early_head", False):  # recipes written for format 1 may have it
        log.warning("%s: early_head is no longer trained, and is ignored.", method)
    name = str(settings.pop("step", ""))
    given = {"given": settings.pop("given")} if isinstance(entry.get("given"), Given) else {}
    if not (kind := find_step(name)):
        raise LesionlabError(
            f"{method}: there is no step {name!r}; choose from {some(all_steps(), 40)}, "
            "or bring your own with --plugin."
        )
    valid = list(kind().settings())
    if unknown := settings.keys() - set(valid):
        raise LesionlabError(
            f"{method}: step {name} has no setting {some(unknown)}; "
            f"it has {some(valid, 30) or 'none'}."
        )
    try:
        return replace(pydantic.TypeAdapter(kind).validate_python(settings), **given)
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
    return some((name for name, kind in all_steps().items() if field in kind().provides()), 20)
