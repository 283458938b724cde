"""What `compare` was asked to run: recipes and their grids, saved models, and tables."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath
from lesionlab.datasets.table_formats import TABLE_SUFFIXES
from lesionlab.model.model import Model, load_model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.recipe_files import load_recipe


@dataclass(frozen=True)
class Contestant:
    name: str
    method: Recipe | Model | Path


def line_up(methods: Sequence[AnyPath | Model], options: Mapping[str, Any]) -> list[Contestant]:
    """Check every method and option before any work.

    An option reaches the recipes that have its step.
    """
    found, used = [], set[str]()
    for method in methods:
        if isinstance(method, Model):
            found.append(Contestant(method.name, method))
        elif method == "bundled" or Path(method).suffix == ".lesion":
            found.append(Contestant(str(method), load_model(method)))
        elif Path(method).suffix.lower() in TABLE_SUFFIXES:
            found.append(Contestant(str(method), Path(method)))
        else:
            recipe = load_recipe(method)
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
                found.append(
                    Contestant(" ".join([str(method), *varied]), load_recipe(method, chosen))
                )
    if unused := options.keys() - used:
        raise LesionlabError(
            f"No method has the step that {some(unused)} names; see lesionlab info --methods."
        )
    if not found or len({c.name for c in found}) < len(found):
        raise LesionlabError("Give at least one --method, and each only once.")
    return found


def _choices(value: Any, current: Any) -> list[Any]:
    """A list is a grid, unless the setting is itself a list, such as a size."""
    is_list = isinstance(value, list | tuple) and len(value) > 0
    return (
        list(value)
        if is_list and (not isinstance(current, tuple) or isinstance(value[0], list | tuple))
        else [value]
    )
