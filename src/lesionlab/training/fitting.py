"""Fitting a recipe's steps in order."""

import hashlib
import json
import time
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from lesionlab.core.errors import LesionlabError
from lesionlab.datasets.dataset import Dataset
from lesionlab.model.model import Model, cannot_save
from lesionlab.pipeline.network_steps import GradientTrained, ImageStep
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.step import Action, Step
from lesionlab.training.budget import Budget
from lesionlab.training.cache import cached_by_image
from lesionlab.training.job import Fit, Job


def check_ready(
    recipe: Recipe, classes: Sequence[str], device: str, *, saving: bool = False
) -> None:
    """Fail before any work if the extra or the device is missing, or a step cannot run."""
    if any(step.needs_torch for step in recipe.steps):
        if not all(map(find_spec, ("torch", "timm", "onnx"))):
            raise LesionlabError(
                f"Training {recipe.name} needs the train extra; "
                "run pip install '.[train]' in the lesionlab checkout."
            )
        from lesionlab.training.networks.hardware import choose_device

        choose_device(device)
    for step in recipe.steps:
        if (reason := step.check(classes)) and saving:
            raise LesionlabError(cannot_save(reason))


def _network_count(recipe: Recipe) -> int:
    return sum(step.network_count() for step in recipe.steps if isinstance(step, GradientTrained))


def run_name(
    recipe: Recipe, data: Dataset, holdout: Any, budget: Budget, seed: int, base: Model | None
) -> str:
    """Names a run by all that defines it, so that only the same run resumes its checkpoint."""
    files = [Path(path) for column in ("path", "mask") for path in data.table[column] if path]
    facts = [
        recipe.identity(),
        [(file.name, (state := file.stat()).st_size, state.st_mtime_ns) for file in files],
        data.table["label"].tolist(),
        holdout.tolist(),
        [budget.seconds, budget.epochs, seed, base and base.digest],
    ]
    return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def _check_without_masks(recipe: Recipe) -> None:
    outlined = False
    for step in recipe.steps:
        if "mask" in step.needs() and not outlined:
            raise LesionlabError(
                f"{recipe.name}: step {step.name} needs an outline, but the network has no masks "
                "to learn one from; add masks, or put a step such as otsu before it."
            )
        outlined |= "mask" in step.provides() and not step.fitted


def fit_steps(
    recipe: Recipe, job: Job, known: dict[tuple[Step, ...], tuple[Fit, Action]] | None = None
) -> list[Fit]:
    """`known` holds what was fitted on these same rows, by the steps that led to it."""
    if not job.has_masks() and not job.base:
        _check_without_masks(recipe)
    known = {} if known is None else known
    fits = [Fit(step, {}) for step in recipe.unfitted_start()]
    # The card's intervals and the input check's fit, which grow with the holdout.
    job.closing_seconds += (
        job.check_images() * job.prepared.seconds_each + 0.003 * job.rows_to_score()
    )
    job.networks_left = _network_count(recipe)
    for step in recipe.steps[len(fits) :]:
        path = recipe.steps[: len(fits) + 1]
        # What has learned nothing from any row is shared by every fold, with its results.
        kept = known if any(s.learns for s in path) else job.prepared.unlearned
        if path not in kept:
            started = time.monotonic()
            fit = resolve_name(step.fitter)(step, job) if step.fitted else Fit(step, {})
            action = fit.step.start(fit.parts)
            if isinstance(step, ImageStep) and step is not recipe.steps[-1]:
                action = cached_by_image(action)
            kept[path] = replace(fit, seconds=time.monotonic() - started), action
        fit, action = kept[path]
        fits.append(fit)
        job.actions.append(action)
    return fits
