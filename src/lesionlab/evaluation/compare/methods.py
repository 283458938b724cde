"""What `compare` was asked to run: recipes and their grids, saved models, and tables."""

import itertools
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.table_formats import TABLE_SUFFIXES
from lesionlab.images.sources import is_path
from lesionlab.model.file import SHIPPED
from lesionlab.model.model import Model, load_model
from lesionlab.pipeline.ablation import ablations
from lesionlab.pipeline.methods import Method, as_recipe
from lesionlab.pipeline.recipe import Recipe


@dataclass(frozen=True)
class NamedMethod:
    name: str
    method: Recipe | Model | Path | pd.DataFrame


type Methods = Sequence[Method | Model | pd.DataFrame] | Mapping[str, Method | Model | pd.DataFrame]


def line_up(methods: Methods, options: Mapping[str, Any]) -> list[NamedMethod]:
    """Check every method and option before any work.

    An option reaches the recipes that have its step.
    """
    found, used = [], set[str]()
    for name, method in _named(methods):
        suffix = Path(method).suffix.lower() if is_path(method) else None
        if isinstance(method, Model | pd.DataFrame):
            found.append(NamedMethod(name, method))
        elif is_path(method) and (method in SHIPPED or suffix == ".lesion"):
            found.append(NamedMethod(name, load_model(method)))
        elif is_path(method) and suffix in TABLE_SUFFIXES:
            found.append(NamedMethod(name, Path(method)))
        else:
            recipe = as_recipe(method)
            steps = {step.name: step for step in recipe.steps}
            grid = {
                option: _choices(value, getattr(steps[step], setting, None))
                for option, value in options.items()
                for step, _, setting in [option.partition(".")]
                if step in steps
            }
            used |= grid.keys()
            for values in itertools.product(*grid.values()):
                chosen = dict(zip(grid, values, strict=True))
                varied = [
                    f"{option.partition('.')[2]}={value}"
                    for option, value in chosen.items()
                    if len(grid[option]) > 1
                ]
                found.append(NamedMethod(" ".join([name, *varied]), as_recipe(recipe, chosen)))
    if unused := options.keys() - used:
        raise LesionlabError(
            f"No method has the step that {some(unused)} names; see lesionlab info --methods."
        )
    if not found or len({c.name for c in found}) < len(found):
        raise LesionlabError("Give at least one --method, and each only once.")
    return found


def with_ablations(named: list[NamedMethod]) -> list[NamedMethod]:
    """After the methods, each recipe with one of its stages switched off."""
    found = [
        NamedMethod(f"{c.name} without {stage}", recipe)
        for c in named
        if isinstance(c.method, Recipe)
        for stage, recipe in ablations(c.method).items()
    ]
    if not found:
        raise LesionlabError("--ablate needs a recipe with stages, such as color-texture-svm.")
    return named + found


def _named(methods: Methods) -> Iterator[tuple[str, Any]]:
    """Objects of one kind are numbered, from the second on."""
    if isinstance(methods, Mapping):
        yield from methods.items()
        return
    seen: Counter[str] = Counter()
    for method in methods:
        if is_path(method):
            yield str(method), method
            continue
        name = method.name if isinstance(method, Model | Recipe) else type(method).__name__
        seen[name] += 1
        yield name if seen[name] == 1 else f"{name} {seen[name]}", method


def _choices(value: Any, current: Any) -> list[Any]:
    """A list is a grid, unless the setting is itself a list, such as a size."""
    is_list = isinstance(value, list | tuple) and len(value) > 0
    return (
        list(value)
        if is_list and (not isinstance(current, tuple) or isinstance(value[0], list | tuple))
        else [value]
    )
