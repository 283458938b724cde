"""Fitting the input check."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression

from lesionlab.core.types import Array
from lesionlab.datasets.partition import partition

# How far past nearly all of its own images a model must reach, since other clinics differ.
_DISTANCE_MARGIN = 1.3
_TAUGHT_DISTANCE_MARGIN = 2.0  # where examples teach what to refuse
_SHARPNESS_MARGIN = 0.7
_FOLDS = 4
_FEWEST_GROUPS = 8


def fit_input_check(
    appearances: Array, sharpness: Array, groups: Array, to_refuse: Sequence[Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The check's numbers and arrays, from accepted images and each set of examples to refuse."""
    centre, whitening = _whiten(appearances)
    distances = np.full(len(groups), 1e9)  # too few images to say what is unlike them
    folds = partition(np.zeros(len(groups)), groups, [1 / _FOLDS] * _FOLDS, seed=0)
    if len(set(groups)) >= _FEWEST_GROUPS:
        for fold in np.unique(folds):
            others_centre, others_whitening = _whiten(appearances[folds != fold])
            distances[folds == fold] = np.linalg.norm(
                (appearances[folds == fold] - others_centre) @ others_whitening, axis=1
            )
    refusers = np.zeros((len(to_refuse), whitening.shape[1] + 1), np.float32)
    for refuser, examples in zip(refusers, to_refuse, strict=True):
        refuser[:] = _refuser(
            (appearances - centre) @ whitening, (examples - centre) @ whitening, folds
        )
    margin = _TAUGHT_DISTANCE_MARGIN if to_refuse else _DISTANCE_MARGIN
    numbers = {
        "least_sharpness": float(np.quantile(sharpness, 0.005) * _SHARPNESS_MARGIN),
        "farthest": float(np.quantile(distances, 0.99) * margin),
    }
    return numbers, {"centre": centre, "whitening": whitening, "refusers": refusers}


def _refuser(accepted: Array, refused: Array, folds: Array) -> Array:
    """Logistic weights, with the bias moved until almost no held-out accepted image is refused,
    and on toward the examples, since other clinics' images lie in between."""

    def fit(ours: Array, examples: Array) -> Array:
        both = np.concatenate([ours, examples])
        fitted = LogisticRegression(C=15 / len(both), max_iter=500).fit(
            both, np.arange(len(both)) >= len(ours)
        )
        return np.append(fitted.coef_[0], fitted.intercept_)

    # In runs, since neighbouring files are often of one scene or patient.
    example_folds = np.arange(len(refused)) * _FOLDS // len(refused)
    ours, examples = [], []
    for fold in range(_FOLDS):
        weights = fit(
            accepted[folds != fold], refused[(example_folds != fold) | (len(refused) == 1)]
        )
        ours.append(accepted[folds == fold] @ weights[:-1] + weights[-1])
        examples.append(refused[example_folds == fold] @ weights[:-1] + weights[-1])
    weights = fit(accepted, refused)
    weights[-1] -= max(
        1, np.quantile(np.concatenate(ours), 0.997), np.quantile(np.concatenate(examples), 0.05)
    )
    return weights


def _whiten(appearances: Array) -> tuple[Array, Array]:
    centre, spread = appearances.mean(axis=0), appearances.std(axis=0)
    spread = spread + 0.05 * spread.mean() + 1e-6
    variances, directions = np.linalg.eigh(ledoit_wolf((appearances - centre) / spread)[0])
    whitening = directions / np.sqrt(variances.clip(0.01)) / spread[:, None]
    return centre.astype(np.float32), whitening.astype(np.float32)
