"""Fitting the `classifier` and `skin` steps."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import StandardScaler

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Array
from lesionlab.datasets.partition import partition
from lesionlab.pipeline.steps.classifier import Classifier
from lesionlab.pipeline.steps.segmentation import Skin
from lesionlab.runtime.classical import log_scores
from lesionlab.segmentation.skin import fit_skin_rule
from lesionlab.training.classical.export import export_estimator, export_or_keep
from lesionlab.training.classical.presets import make_preset
from lesionlab.training.job import Fit, Job

_FOLDS = 5


def check_classifier(step: Classifier, classes: Sequence[str]) -> str:
    if step.preset != "estimator":
        return ""
    if not step.given:
        raise LesionlabError('The preset "estimator" needs one, given from Python; choose another.')
    if not hasattr(step.given.thing, "__sklearn_tags__") or not is_classifier(step.given.thing):
        raise LesionlabError(f"{step.given.thing!r} is no scikit-learn classifier; give one.")
    labels = np.arange(20 * max(2, len(classes))) % max(2, len(classes))
    features = np.random.default_rng(0).normal(labels[:, None], size=(len(labels), 8))
    try:
        kept = fit_arrays(step, features, labels, 0).get("estimator")
    except LesionlabError:  # it may need more rows or features than these
        return f"{type(step.given.thing).__name__} could not be tried out as arrays"
    return kept.reason if kept else ""


def fit_classifier(step: Classifier, job: Job) -> Fit:
    offered = job.example(0)[0].features
    if unknown := set(step.features) - set(offered):
        raise LesionlabError(
            f"classifier.features names {some(unknown)}; earlier steps give {some(offered)}."
        )
    stacking = step.fit_on == "holdout"
    rows = job.labelled_rows(holdout=stacking)
    if not stacking:  # features of rows that down-sampling drops need not be computed
        rows = rows[_balanced(step, job.labels[rows], job.seed)]
    vectors = list(job.map(lambda sample, _: step.vector(sample), rows, "Features"))
    if len({len(vector) for vector in vectors}) > 1:
        raise LesionlabError(
            f"The steps {some(offered)} give more numbers for some images than for others; "
            "make each return a fixed count."
        )
    x, y = np.stack(vectors), job.labels[rows]
    parts = fit_arrays(step, x, y, job.seed)
    details: dict[str, object] = {"holds_feature_vectors": "vectors" in parts}
    if not stacking:
        return Fit(step, parts, details)
    folds = partition(y, job.data.groups[rows], [1 / _FOLDS] * _FOLDS, job.seed)
    scores = np.zeros((len(y), len(job.classes)))
    for fold in np.unique(folds):
        if len(np.unique(y[folds != fold])) < len(job.classes):
            raise LesionlabError(
                "Stacking needs two held-out patients or lesions of every class; add images."
            )
        others = fit_arrays(step, x[folds != fold], y[folds != fold], job.seed)
        scores[folds == fold] = [log_scores(others, row) for row in x[folds == fold]]
    return Fit(step, parts, details, scores)


def fit_arrays(step: Classifier, x: Array, y: Array, seed: int) -> dict[str, Any]:
    kept = _balanced(step, y, seed)
    scaler = StandardScaler()
    x, y = scaler.fit_transform(x[kept].astype(float)), y[kept]
    estimator = (
        clone(step.given.thing)
        if step.given
        else make_preset(step.preset, x.shape[1], len(x), seed)
    )
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = estimator.fit(x, y)
    except ValueError as error:
        raise LesionlabError(
            f"{estimator if step.given else step.preset} cannot be fitted here ({error}); "
            "choose another classifier."
        ) from None
    parts = export_or_keep(fitted, x, y) if step.given else export_estimator(fitted, x, y)
    return parts | {"mean": scaler.mean_, "scale": scaler.scale_}


def _balanced(step: Classifier, labels: Array, seed: int) -> Array:
    if step.balance == "none":
        return np.arange(len(labels))
    rng, counts = np.random.default_rng(seed), np.bincount(labels)
    return np.sort(
        np.concatenate(
            [
                rng.choice(np.flatnonzero(labels == n), counts.min(), replace=False)
                for n in range(len(counts))
            ]
        )
    )


def fit_skin(step: Skin, job: Job) -> Fit:
    return Fit(replace(step, pixels="refitted"), {"rule": skin_rule_from(step.pixels)})


def skin_rule_from(path: str) -> Array:
    """Fit on a text file whose rows are blue, green, red, and 1 (skin) or 2 (not skin)."""
    try:
        rows = np.loadtxt(path, ndmin=2)
        skin, other = (rows[rows[:, 3] == kind, 2::-1] for kind in (1, 2))
        if not len(skin) or not len(other):
            raise ValueError("one kind is missing")
    except (OSError, ValueError, IndexError) as error:
        raise LesionlabError(
            f"{path} must have rows of B, G, R and 1 (skin) or 2 (not skin): {error}."
        ) from None
    return fit_skin_rule(skin, other)
