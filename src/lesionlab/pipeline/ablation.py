"""A recipe with each of its stages switched off in turn."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from lesionlab.core.errors import LesionlabError
from lesionlab.pipeline.building import build_steps, entry_of
from lesionlab.pipeline.recipe import Recipe

Entry = dict[str, Any]

# The stages inside a step, and the settings that switch each off.
_SWITCHES: dict[str, dict[str, Entry]] = {
    "edge-color-texture": {
        "edge rows": {"edge": False},
        "colour rows": {"color": False},
        "texture rows": {"texture": False},
        "the brightness band": {"band": False},
    },
    "color-texture": {
        "colour statistics": {"color": False},
        "GLCM": {"glcm": False},
        "NGTDM": {"ngtdm": False},
    },
    "network-stack": {"sub-models": {"sub_models": 1}},
    "neutrosophic": {"the box": {"use_box": False}},
    "classifier": {"down-sampling": {"balance": "none"}},
}


def ablations(recipe: Recipe) -> dict[str, Recipe]:
    """By the name of the stage that is off. A stage that the rest cannot do without stays.

    >>> from lesionlab import load_recipe
    >>> list(ablations(load_recipe("neutrosophic-cnn")))
    ['dullrazor', 'equalize', 'the box']
    """
    found: dict[str, Recipe] = {}
    for stage, entries in _without_each_stage(recipe):
        with suppress(LesionlabError):  # what is left is no recipe
            steps = build_steps(entries, recipe.name, None)
            if steps not in [recipe.steps, *(other.steps for other in found.values())]:
                stage += " (again)" * sum(name.startswith(stage) for name in found)
                found[stage] = Recipe(f"{recipe.name} without {stage}", "", steps)
    return found


def _without_each_stage(recipe: Recipe) -> Iterator[tuple[str, list[Entry]]]:
    entries = [entry_of(step) for step in recipe.steps]
    for number, step in enumerate(recipe.steps):
        before, entry, after = entries[:number], entries[number], entries[number + 1 :]
        if step.name == "keep-lesion" and _only_outlines(recipe, number - 1):
            yield before[-1]["step"], before[:-1] + after
        elif step.name != "resize" and not _only_outlines(recipe, number):
            yield step.name, before + after
        for stage, instead in _weakened(entry):
            yield stage, [*before, instead, *after]


def _only_outlines(recipe: Recipe, number: int) -> bool:
    """Such a step changes no score by itself."""
    return recipe.steps[number].provides() == {"mask"}


def _weakened(entry: Entry) -> Iterator[tuple[str, Entry]]:
    for stage, settings in _SWITCHES.get(entry["step"], {}).items():
        yield stage, entry | settings
    if entry["step"] == "parallel-conv1d":
        yield "the network", {"step": "classifier", "preset": "linear-svm"}
    if entry["step"] == "network-stack":
        yield "the other networks", entry | {"encoders": entry["encoders"][:1]}
    if entry.get("preset") == "weighted-hinge-svm":
        yield "class weights", entry | {"preset": "plain-hinge-svm"}
