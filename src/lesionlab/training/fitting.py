"""Fitting a recipe's steps in order."""

import hashlib
import json
import time
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from lesionlab.core.errors import LesionlabError
from lesionlab.datasets.dataset import Dataset
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.step import Action, Step
from lesionlab.pipeline.steps.network import GradientTrained, ImageTrained
from lesionlab.training.budget import Budget
from lesionlab.training.cache import remembering
from lesionlab.training.job import Fit, Job

# Imported on demand: only those under `networks` need PyTorch.
_FITTERS = {
    "network": "networks.fitting.fit_network",
    "close-up": "networks.fitting.fit_network",
    "parallel-conv1d": "networks.parallel_conv1d.fit_parallel_conv1d",
    "small-cnn": "networks.small_cnn.fit_small_cnn",
    "network-stack": "networks.stack.fit_network_stack",
    "classifier": "classical.fitting.fit_classifier",
    "skin": "classical.fitting.fit_skin",
}


def _fitter(step: Step) -> Callable[[Any, Job], Fit]:
    module, _, function = _FITTERS[step.name].rpartition(".")
    return getattr(import_module(f"lesionlab.training.{module}"), function)


def check_ready(recipe: Recipe, device: str) -> None:
    """Fail before any work if the extra, the device or an encoder's name is missing."""
    if _network_count(recipe) and not all(map(find_spec, ("torch", "timm", "onnx"))):
        raise LesionlabError(
            f"Training {recipe.name} needs the train extra; "
            "run pip install '.[train]' in the lesionlab checkout."
        )
    if _network_count(recipe):
        from lesionlab.training.networks.fitting import check_networks

        check_networks(recipe, device)


def _network_count(recipe: Recipe) -> int:
    return sum(step.network_count() for step in recipe.steps if isinstance(step, GradientTrained))


def run_name(
    recipe: Recipe, data: Dataset, holdout: Any, budget: Budget, seed: int, base: Model | None
) -> str:
    """Names a run by all that defines it, so that only the same run resumes its checkpoint."""
    files = [Path(path) for column in ("path", "mask") for path in data.table[column] if path]
    facts = [
        recipe.to_dict()["steps"],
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
        job.check_images() * job.prepared.seconds_each + 0.003 * job.holdout.sum()
    )
    job.networks_left = _network_count(recipe)
    for step in recipe.steps[len(fits) :]:
        if (path := recipe.steps[: len(fits) + 1]) not in known:
            started = time.monotonic()
            fit = _fitter(step)(step, job) if step.fitted else Fit(step, {})
            action = fit.step.start(fit.parts)
            if isinstance(step, ImageTrained) and step is not recipe.steps[-1]:
                action = remembering(action)
            known[path] = replace(fit, seconds=time.monotonic() - started), action
        fit, action = known[path]
        fits.append(fit)
        job.actions.append(action)
    return fits
