"""From fitted steps to a Model: the holdout pass, the input check and the manifest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any, cast

import numpy as np

from lesionlab.core.figures import Headlines
from lesionlab.core.version import __version__
from lesionlab.datasets.public import NON_COMMERCIAL, credits
from lesionlab.metrics.bootstrap import means
from lesionlab.model.calibration import Flag
from lesionlab.model.file import FORMAT_VERSION
from lesionlab.model.manifest import Credit, Manifest, RecipeRecord
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.held_out import HeldOut
from lesionlab.training.input_check.fitting import fit_check
from lesionlab.training.job import Fit, Job
from lesionlab.training.leakage import marks_to_store
from lesionlab.training.operating_point import set_operating_point

_LIBRARIES = ("numpy", "pillow", "opencv-python-headless", "onnxruntime", "scikit-learn")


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
    seen = list(job.map(HeldOut.of, rows, "Scoring the holdout"))
    full_card, checks = checks is None, {} if checks is None else checks
    key = (
        recipe.input_size()
        if seen[0].appearance is None
        else tuple(s for s in recipe.steps if s.name != "classifier")
    )
    if key not in checks:
        checks[key] = fit_check(recipe, job, seen, refuse)
    check, check_parts = checks[key]

    raw, labelled = np.array([s.raw for s in seen], float), job.allowed.sum(axis=1) > 0
    for fit in fits:
        if fit.holdout_scores is not None:
            labelled = job.labels >= 0
            raw[labelled[rows]] = fit.holdout_scores
    image_types = np.array([s.image_type(check_parts.get("image_type")) for s in seen])
    point = set_operating_point(
        raw[labelled[rows]],
        job.data.subset(job.holdout & labelled),
        image_types[labelled[rows]],
        job.classes,
        flag,
        full_card=full_card,
    )
    if np.isfinite(jaccards := np.array([s.jaccard for s in seen])).any():
        point["holdout"]["outline"] = cast(
            Headlines, means({"jaccard": jaccards}, job.data.groups[rows])
        )

    data = merged_credits(job.base.manifest["data"] if job.base else [], credits(job.data.table))
    counts = np.bincount(job.labels[job.labels >= 0])
    uses_torch = any(step.needs_torch for step in recipe.steps)
    manifest: Manifest = {
        "format_version": FORMAT_VERSION,
        "recipe": cast(RecipeRecord, recipe.to_dict()),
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
    parts |= check_parts
    # Sorted, so that their order says nothing about the files.
    prints = np.array(job.prepared.fingerprints_of(job.data))
    seen_before, learned_before = (
        (job.base.fingerprints, job.base.learned) if job.base else ((), ())
    )
    parts["fingerprints"] = np.unique([*prints, *seen_before], axis=0)
    parts["learned"] = np.unique([*prints[~job.holdout], *learned_before], axis=0)
    parts["id_marks"] = marks_to_store(job.data, job.base)
    return Model(manifest, parts)


def merged_credits(old: Sequence[Credit], new: Sequence[Credit]) -> list[Credit]:
    """A public collection is listed once however many runs used it, with its largest count."""
    merged: dict[Any, Credit] = {}
    for number, entry in enumerate([*old, *new]):
        key = (entry["name"], entry["credit"], entry["licence"]) if entry["credit"] else number
        merged[key] = max(merged.get(key, entry), entry, key=lambda e: e["images"])
    return list(merged.values())


def licence_of(data: Sequence[Credit]) -> str:
    restricted = any("NC" in collection["licence"] for collection in data)
    return NON_COMMERCIAL if restricted else "as the owner of the training data decides"
