"""Recipes from what a Python caller brings: steps, functions, estimators and modules."""

import os
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, Protocol

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.pipeline.building import Encoder, build_steps, entry_of
from lesionlab.pipeline.function_steps import step_name
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.recipe_files import load_recipe
from lesionlab.pipeline.registry import find_step
from lesionlab.pipeline.step import Given, Step


class Estimator(Protocol):
    """A scikit-learn classifier."""

    def fit(self, *data: Any, **options: Any) -> Any: ...


class TorchModule(Protocol):
    """A `torch.nn.Module`."""

    def state_dict(self) -> Any: ...


type Method = AnyPath | Recipe | Estimator | TorchModule
type StepLike = str | Mapping[str, Any] | Step | Callable[..., Any] | Estimator | TorchModule


def make_recipe(*steps: StepLike, name: str = "own") -> Recipe:
    """Put steps in order.

    Parameters
    ----------
    *steps
        Each is a step's name, a dictionary of `"step"` and settings, a decorated function, a
        scikit-learn classifier (which takes the features so far) or a PyTorch module.
    name
        What comparisons and the model card call the recipe.

    Returns
    -------
    Recipe
        The recipe, with every name, value and the order of its steps checked.

    Examples
    --------
    >>> from sklearn.linear_model import LogisticRegression
    >>> recipe = make_recipe("resize", "otsu", "keep-lesion", "color-texture", LogisticRegression())
    >>> recipe.steps[-1].name
    'classifier'
    """
    return Recipe(name, "", build_steps([_entry(step) for step in steps], name, None))


def as_recipe(
    method: Method, options: Mapping[str, Any] | None = None, encoder: Encoder = None
) -> Recipe:
    """An estimator takes the place of the classifier in `color-texture-svm`, as a preset does."""
    if isinstance(method, str | os.PathLike):
        return load_recipe(method, options, encoder)
    if isinstance(method, Recipe):
        recipe = method
    elif _is_module(method):
        recipe = make_recipe(method, name=type(method).__name__)
    elif _is_estimator(method):
        features = load_recipe("color-texture-svm").before_classifier().steps
        recipe = make_recipe(*features, method, name=type(method).__name__)
    else:
        raise LesionlabError(
            f"{method!r} is no method; give a recipe, a scikit-learn classifier or an nn.Module, "
            "or put a function into a recipe with make_recipe."
        )
    entries = [entry_of(step) for step in recipe.steps]
    return replace(recipe, steps=build_steps(entries, recipe.name, options, encoder))


def _entry(step: Any) -> dict[str, Any]:
    if isinstance(step, str):
        return {"step": step}
    if isinstance(step, Step):
        return entry_of(step)
    if isinstance(step, Mapping):
        return dict(step)
    if _is_module(step):
        return {"step": "module", "given": Given(step)}
    if _is_estimator(step):
        return {
            "step": "classifier",
            "preset": "estimator",
            "balance": "none",
            "given": Given(step),
        }
    if hasattr(step, "__name__") and find_step(step_name(step)):
        return {"step": step_name(step)}
    raise LesionlabError(
        f"{step!r} is no step; decorate a function with preprocessing_step, segmentation_step "
        "or feature_step, and pass an estimator or module itself, not its class."
    )


def _is_module(thing: Any) -> bool:
    torch = sys.modules.get("torch")  # whoever holds a module has imported it
    return torch is not None and isinstance(thing, torch.nn.Module)


def _is_estimator(thing: Any) -> bool:
    return hasattr(thing, "fit") and hasattr(thing, "predict") and not isinstance(thing, type)
