"""From fitted steps to a Model: the holdout pass, the input check and the manifest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import version
from typing import Any

import numpy as np

from lesionlab.core.types import Array, Mask
from lesionlab.core.version import __version__
from lesionlab.datasets.public import NON_COMMERCIAL, credits
from lesionlab.images.geometry import shape_of
from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.masks import mask_scores
from lesionlab.model.calibration import Flag
from lesionlab.model.file import FORMAT_VERSION
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.steps.network import GradientTrained, Network
from lesionlab.segmentation.outline import fill_outline, trace_outline
from lesionlab.training.input_check.examples import fit_check
from lesionlab.training.job import Fit, Job
from lesionlab.training.operating_point import set_operating_point

_LIBRARIES = ("numpy", "pillow", "opencv-python-headless", "onnxruntime", "scikit-learn")


@dataclass(frozen=True)
class _Seen:
    raw: Array
    appearance: Array | None
    jaccard: float


def finish(
    recipe: Recipe,
    fits: Sequence[Fit],
    job: Job,
    flag: Flag,
    refuse: Mapping[str, Sequence[str]],
    checks: dict[Any, Any] | None = None,
) -> Model:
    """`checks` is for comparisons: it keeps the input checks fitted on these rows, for reuse."""
    recipe = replace(recipe, steps=tuple(fit.step for fit in fits))
    rows = np.flatnonzero(job.holdout)
    seen = list(job.map(_observe, rows, "Scoring the holdout"))
    labelled = job.labels[rows] >= 0
    raw = next((f.holdout_scores for f in fits if f.holdout_scores is not None), None)
    raw = np.stack([s.raw for s in seen])[labelled] if raw is None else raw
    held = job.data.subset(job.holdout & (job.labels >= 0))
    point = set_operating_point(
        raw.astype(float),
        job.labels[rows][labelled],
        held,
        job.classes,
        flag,
        full_card=checks is None,
    )
    if np.isfinite(jaccards := np.array([s.jaccard for s in seen])).any():
        point["holdout"]["outline"] = means({"jaccard": jaccards}, job.data.groups[rows])
    checks = {} if checks is None else checks
    key = (
        recipe.input_size()
        if seen[0].appearance is None
        else tuple(s for s in recipe.steps if s.name != "classifier")
    )
    if key not in checks:
        checks[key] = fit_check(recipe, job, [s.appearance for s in seen], refuse)
    check, check_parts = checks[key]
    check = check | {
        "needs_lesion": any(isinstance(step, Network) and step.outline for step in recipe.steps)
    }

    data = [*(job.base.manifest["data"] if job.base else ()), *credits(job.data.table)]
    counts = np.bincount(job.labels[job.labels >= 0])
    uses_torch = any(isinstance(step, GradientTrained) for step in recipe.steps)
    manifest = {
        "format_version": FORMAT_VERSION,
        "recipe": recipe.to_dict(),
        "classes": job.classes,
        "priors": (counts / counts.sum()).tolist(),
        **point,
        "input_check": check,
        "licence": licence_of(data),
        "data": data,
        "training": {
            "images": len(job.data),
            "class_counts": counts.tolist(),
            "unreadable": len(job.prepared.unreadable),
            "leaky": job.data.leaky,
            "interrupted": job.budget.stop.is_set(),
            "time_limit": job.budget.seconds,
            "epochs": job.budget.epochs,
            "seed": job.seed,
            "steps": [fit.details for fit in fits],
        },
        "libraries": {"lesionlab": __version__}
        | {
            name: version(name)
            for name in (*_LIBRARIES, *(("torch", "timm") if uses_torch else ()))
        },
    }
    parts = {
        f"steps/{n}/{name}": part for n, fit in enumerate(fits) for name, part in fit.parts.items()
    }
    parts |= {f"check/{name}": part for name, part in check_parts.items()}
    # Sorted, so that their order says nothing about the files.
    prints = np.array(job.prepared.fingerprints_of(job.data))
    seen_before, learned_before = (
        (job.base.fingerprints, job.base.learned) if job.base else ((), ())
    )
    parts["fingerprints"] = np.unique([*prints, *seen_before], axis=0)
    parts["learned"] = np.unique([*prints[~job.holdout], *learned_before], axis=0)
    return Model(manifest, parts)


def licence_of(data: Sequence[Mapping[str, Any]]) -> str:
    restricted = any("NC" in collection["licence"] for collection in data)
    return NON_COMMERCIAL if restricted else "as the owner of the training data decides"


def _observe(sample: Sample, truth: Mask | None) -> _Seen:
    assert sample.scores is not None
    jaccard = np.nan
    if truth is not None and sample.mask is not None:
        found = fill_outline(trace_outline(sample.mask, shape_of(truth)), shape_of(truth))
        jaccard = mask_scores(found, truth)["jaccard"]
    return _Seen(sample.scores, sample.appearance, jaccard)
