"""Choosing the encoder, the resolution and the schedule from the time, the data and the device."""

import math
from dataclasses import replace
from typing import Any

from lesionlab.parallel.threads import usable_cores
from lesionlab.pipeline.steps.network import Network
from lesionlab.training.job import Job
from lesionlab.training.networks.encoders import ACCURATE_ENCODER, FAST_ENCODER
from lesionlab.training.networks.hardware import choose_device

# The accurate encoder sees about this many images per core-second, and wins from about 5 passes.
_ACCURATE_RATE = 20
_ENOUGH_PASSES = 5
# Below each number of passes. Short runs do not overfit, so mixup is off.
_SHORT_RUNS: tuple[tuple[float, dict[str, Any]], ...] = (
    (_ENOUGH_PASSES, {"learning_rate": 1.2e-3, "mixup": 0.0, "drop_path": 0.0}),
    (2, {"size": (160, 224)}),
)


def plan(step: Network, job: Job) -> Network:
    """The step with its encoder, and the settings that `adapt` names, chosen."""
    passes = _affordable_passes(job)
    chosen: dict[str, Any] = {
        name: value
        for below, settings in _SHORT_RUNS
        for name, value in settings.items()
        if passes < below and name in step.adapt
    }
    if step.encoder == "auto":
        chosen["encoder"] = ACCURATE_ENCODER if passes >= _ENOUGH_PASSES else FAST_ENCODER
    return replace(step, adapt=(), **chosen)


def _affordable_passes(job: Job) -> float:
    if choose_device(job.device).type != "cpu":
        return math.inf
    seconds = job.budget.seconds or 0
    return job.budget.epochs or seconds * usable_cores() * _ACCURATE_RATE / len(job.data)
