"""Fitting the calibration and the flag's threshold on held-out lesions."""

import math
from collections.abc import Callable

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from lesionlab.core.types import Array
from lesionlab.datasets.partition import partition
from lesionlab.model.calibration import Calibration

FOLDS = 5
_TINY_SOURCE = 10  # lesions


def per_lesion_weights(lesions: Array) -> Array:
    """
    >>> per_lesion_weights(np.array([7, 7, 9])).tolist()
    [0.5, 0.5, 1.0]
    """
    _, inverse, counts = np.unique(lesions, return_inverse=True, return_counts=True)
    return 1 / counts[inverse]


def source_weights(lesions: Array, sources: Array) -> Array:
    """Lesions alike however often photographed, and sources alike unless they are tiny.

    >>> source_weights(np.arange(40), np.arange(40) < 10)[[0, -1]].tolist()
    [0.05, 0.025]
    """
    weights, sources = per_lesion_weights(lesions), np.unique(sources, return_inverse=True)[1]
    return weights / (np.bincount(sources, weights)[sources] + _TINY_SOURCE)


def balanced_weights(labels: Array, weights: Array) -> Array:
    """Every class weighs the same, and all together the effective number of images."""
    weights = weights / np.bincount(labels, weights)[labels]
    return weights * weights.sum() / (weights**2).sum()


def fit_calibration(
    raw: Array, labels: Array, weights: Array, start: Calibration | None = None
) -> Calibration:
    """Minimise the class-weighted log loss, with a unit normal prior on log scale and biases.

    The prior matters only where a class has a handful of lesions, and keeps them from ruling the
    fit. It is centred on `start`, whose biases classes without any image keep.
    """
    weights = balanced_weights(labels, weights)
    prior = np.r_[math.log(start.scale), start.bias] if start else np.zeros(raw.shape[1] + 1)
    # Absent classes sit out, or the fit would teach that they never occur.
    present = np.unique(labels)
    free = np.r_[0, present + 1]
    raw, labels = raw[:, present], np.searchsorted(present, labels)
    truth = np.eye(raw.shape[1])[labels]

    def loss(values: Array) -> tuple[float, Array]:
        scaled = np.exp(values[0]) * raw
        log_scores = log_softmax(scaled + values[1:], axis=1)
        residuals = weights[:, None] * (np.exp(log_scores) - truth)
        gradient = np.r_[(residuals * scaled).sum(), residuals.sum(axis=0)] + values - prior[free]
        return -weights @ (truth * log_scores).sum(axis=1) + (
            (values - prior[free]) ** 2
        ).sum() / 2, gradient

    bounds = [(-8, 8)] + [(None, None)] * raw.shape[1]
    best = prior.copy()
    best[free] = minimize(loss, prior[free], jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(math.exp(best[0]), best[1:].tolist())


def cross_fitted_scores(
    fit: Callable[[Array, Array, Array], Callable[[Array], Array]],
    raw: Array,
    labels: Array,
    weights: Array,
    groups: Array,
) -> Array:
    """Each row's scores under what `fit` makes of the raw scores, labels and weights of others."""
    folds = partition(labels, groups, [1 / FOLDS] * FOLDS, seed=0)
    scores = np.full((len(raw), raw.shape[-1]), 1 / raw.shape[-1])
    for fold in np.unique(folds):
        if (rest := folds != fold).any():
            scores[~rest] = fit(raw[rest], labels[rest], weights[rest])(raw[~rest])
    return scores


def lesions_needed(target: float) -> int:
    """
    >>> lesions_needed(0.95)
    19
    """
    return math.ceil(round(target / (1 - target), 9))


def flag_threshold(concern: Array, lesions: Array, sources: Array, target: float) -> float | None:
    """The threshold from the concerning held-out images, or None if they are too few.

    Of n lesions, the k-th lowest score with k = (1 - target)(n + 1) catches a new lesion with
    probability `target`. That one score is unsteady, so those of the ranks around k are averaged.
    """
    if len(set(lesions)) < lesions_needed(target):
        return None
    weights = source_weights(lesions, sources)
    weights /= weights.sum()
    by_lesion = np.bincount(np.unique(lesions, return_inverse=True)[1], weights)
    count, missed = 1 / (by_lesion**2).sum(), 1 - target  # the effective number of lesions
    order = np.argsort(concern)
    ranks = (count * (weights[order].cumsum() - weights[order] / 2) + 0.5) / (count + 1)
    error = math.sqrt(missed * target / count)
    reach = np.clip(min(missed, target) - 1 / (count + 1), 0, 1.5 * error)
    levels = np.linspace(-reach, reach, 21) + missed
    return float(np.interp(levels.round(12), ranks.round(12), concern[order]).mean())
