"""Which of a training run's classes have no single lesion to outline."""

from collections.abc import Sequence

import numpy as np

from lesionlab.core.classes import find_class
from lesionlab.core.errors import some
from lesionlab.core.lesion_free import usually_lesion_free
from lesionlab.core.progress import log
from lesionlab.images.decode import read_mask
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.steps.network import Network
from lesionlab.training.job import Job

_LOOKS = 20  # held-out images of each class
_FEWEST_LOOKS = 3


def plan_lesion_free(job: Job) -> list[str]:
    """A class's masks decide, or without masks its name."""
    inherited = job.base.lesion_free if job.base else []
    found = []
    for name in job.classes:
        if masks := _masks_of(job, name):
            free = not any(read_mask(mask, image).any() for mask, image in masks)
        else:
            free = bool(usually_lesion_free([name]) or find_class(name, inherited))
        found += [name] * free
    return found


def final_lesion_free(recipe: Recipe, job: Job, concerning: Sequence[str]) -> list[str]:
    """The planned classes, and those where the trained network mostly finds nothing to outline."""
    unsettled = [
        name
        for name in job.classes
        if name not in (*job.lesion_free, *concerning) and not _masks_of(job, name)
    ]
    found = set(job.lesion_free)
    outlines = any(isinstance(step, Network) and step.outline for step in recipe.steps)
    if unsettled and outlines and not job.lesion_free_named:
        seen = {name: _share_with_lesion(job, name) for name in job.classes}
        if any(share > 0.5 for share in seen.values()):  # else it has not learned to outline
            found |= {name for name in unsettled if seen[name] < 0.5}
    names = [name for name in job.classes if name in found]
    if names and "mask" in recipe.provides():
        log.info("Images scored as %s get no outline; --lesion-free changes that.", some(names, 30))
    return names


def _masks_of(job: Job, name: str) -> list[tuple[str, str]]:
    table = job.data.table
    rows = table[(job.labels == job.classes.index(name)) & (table["mask"] != "")]
    return list(zip(rows["mask"], rows["path"], strict=True))


def _share_with_lesion(job: Job, name: str) -> float:
    rows = np.flatnonzero(job.holdout & (job.labels == job.classes.index(name)))[:_LOOKS]
    if len(rows) < _FEWEST_LOOKS:
        return np.nan
    return float(np.mean([job.example(row)[0].sees_lesion for row in rows]))
