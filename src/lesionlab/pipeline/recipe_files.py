"""Recipes from TOML files, the built-in ones included."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, get_args

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.pipeline.building import Encoder, build_steps
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.steps.classifier import Preset

PRESETS: tuple[str, ...] = get_args(Preset)
_FOLDER = Path(__file__).with_name("recipes")


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def load_recipe(
    method: AnyPath,
    options: Mapping[str, Any] | None = None,
    encoder: Encoder = None,
) -> Recipe:
    """Load a built-in recipe or a TOML file.

    Parameters
    ----------
    method
        A recipe's name or path. `RECIPE:PRESET` ends the recipe in that classifier, and a bare
        preset means `color-texture-svm:PRESET`.
    options
        Settings to change, such as `{"network.size": [160, 224]}`.
    encoder
        A timm name or a local folder, or several for a stack.

    Returns
    -------
    Recipe
        The recipe, with every name, value and the order of its steps checked.

    Examples
    --------
    >>> [step.name for step in load_recipe("linear-probe").steps]
    ['frozen-encoder', 'classifier']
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
    steps = build_steps(entries, method, options, encoder)
    return Recipe(
        path.stem + (f":{preset}" if preset else ""), str(content.get("description", "")), steps
    )
