"""From fitted steps to a Model: the holdout pass, the input check and the manifest."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import Any, cast

import numpy as np

from lesionlab.core.figures import Headlines
from lesionlab.core.types import Array
from lesionlab.core.version import __version__
from lesionlab.datasets.public import NON_COMMERCIAL, credits
from lesionlab.metrics.bootstrap import means
from lesionlab.model.calibration import Flag
from lesionlab.model.ensemble import member_folder
from lesionlab.model.file import FORMAT_VERSION
from lesionlab.model.manifest import Credit, Manifest, RecipeRecord
from lesionlab.model.model import Model
from lesionlab.pipeline.recipe import Recipe
from lesionlab.training.held_out import HeldOut
from lesionlab.training.input_check.fitting import fit_check
from lesionlab.training.inputs.fitting import InputTable
from lesionlab.training.job import Fit, Job
from lesionlab.training.leakage import marks_to_store
from lesionlab.training.lesion_free import final_lesion_free
from lesionlab.training.operating_point import set_operating_point

_LIBRARIES = ("numpy", "pillow", "opencv-python-headless", "onnxruntime", "scikit-learn")


def finish(
    recipe: Recipe,
    fits: Sequence[Fit],
    job: Job,
    flag: Flag,
    refuse: Mapping[str, Sequence[str]],
    checks: dict[Any, Any] | None = None,
    *,
    others: Sequence[tuple[Sequence[Fit], Job]] = (),
) -> Model:
    """`others` are an ensemble's further members, each with its own holdout.

    `checks` is for comparisons: it keeps the input checks fitted on these rows, for reuse.
    """
    recipe, members = replace(recipe, steps=tuple(fit.step for fit in fits)), [(fits, job), *others]
    seen: dict[Any, HeldOut] = {}
    scored = job.allowed.any(axis=1)
    raw = np.full(job.allowed.shape, np.nan)
    for own_fits, own in members:
        rows = np.flatnonzero(own.holdout)
        seen |= dict(zip(rows, own.map(HeldOut.of, rows, "Scoring the holdout"), strict=True))
        raw[rows] = [seen[row].raw for row in rows]
        for fit in own_fits:
            if fit.holdout_scores is not None:
                scored, raw[own.labelled_rows(holdout=True)] = job.labels >= 0, fit.holdout_scores
    held = np.any([own.holdout for _, own in members], axis=0)
    scored &= held

    first = [seen[row] for row in np.flatnonzero(job.holdout)]
    full_card, checks = checks is None, {} if checks is None else checks
    key = (
        recipe.input_size()
        if first[0].appearance is None
        else tuple(s for s in recipe.steps if s.name != "classifier")
    )
    if key not in checks:
        checks[key] = fit_check(recipe, job, first, refuse)
    check, check_parts = checks[key]

    inputs = InputTable(job.data, job.inputs, job.classes)
    point = set_operating_point(
        raw[scored],
        job.data.subset(scored),
        _image_types(recipe, job, seen, np.flatnonzero(scored), check_parts.get("image_type")),
        job.classes,
        flag,
        inputs=inputs.fitted(),
        evidence=inputs.cross_fitted(scored),
        full_card=full_card,
    )
    lesion_free = final_lesion_free(recipe, job, flag.concerning)
    jaccards = np.array([one.jaccard for one in seen.values()])
    jaccards[np.isin(job.labels[list(seen)], [job.classes.index(c) for c in lesion_free])] = np.nan
    if np.isfinite(jaccards).any():
        point["holdout"]["outline"] = cast(
            Headlines, means({"jaccard": jaccards}, job.data.groups[list(seen)])
        )

    data = merged_credits(job.base.manifest["data"] if job.base else [], credits(job.data.table))
    counts = np.bincount(job.labels[job.labels >= 0])
    uses_torch = any(step.needs_torch for step in recipe.steps)
    manifest: Manifest = {
        "format_version": FORMAT_VERSION,
        "recipe": cast(RecipeRecord, recipe.to_dict()),
        "members": len(members),
        "classes": job.classes,
        "priors": (counts / counts.sum()).tolist(),
        "lesion_free": lesion_free,
        **point,
        "input_check": check,
        "licence": licence_of(data),
        "data": data,
        "training": {
            "images": len(job.data),
            "class_counts": counts.tolist(),
            "unreadable": len(job.prepared.unreadable),
            "leaky": job.data.leaky,
            "giveaway_inputs": list(job.giveaway_inputs),
            "interrupted": job.budget.stop.is_set(),
            "time_limit": job.budget.whole_seconds or job.budget.seconds,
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
        f"{member_folder(member, number)}/{name}": part
        for member, (own_fits, _) in enumerate(members)
        for number, fit in enumerate(own_fits)
        if not member or number >= recipe.unlearned_step_count()
        for name, part in fit.parts.items()
    }
    parts |= check_parts
    # Sorted, so that their order says nothing about the files.
    prints = np.array(job.prepared.fingerprints_of(job.data))
    seen_before, learned_before = (
        (job.base.fingerprints, job.base.learned) if job.base else ((), ())
    )
    parts["fingerprints"] = np.unique([*prints, *seen_before], axis=0)
    learned = np.any([~own.holdout for _, own in members], axis=0)
    parts["learned"] = np.unique([*prints[learned], *learned_before], axis=0)
    parts["id_marks"] = marks_to_store(job.data, job.base)
    return Model(manifest, parts)


def _image_types(
    recipe: Recipe, job: Job, seen: Mapping[int, HeldOut], rows: Array, rule: Array | None
) -> Array:
    """As the model will tell them: by its first member, whichever held the row out."""
    others = rows[~job.holdout[rows]]
    if (
        rule is not None
        and len(others)
        and recipe.feature_step_count() > recipe.unlearned_step_count()
    ):
        seen = {
            **seen,
            **dict(zip(others, job.map(HeldOut.of, others, "Image types"), strict=True)),
        }
    return np.array([seen[row].image_type(rule) for row in rows])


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
