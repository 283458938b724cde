"""Fitting the input check."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from sklearn.covariance import ledoit_wolf
from sklearn.linear_model import LogisticRegression

from lesionlab.core.progress import log
from lesionlab.core.types import Array
from lesionlab.datasets.partition import partition
from lesionlab.features.frame import Frame
from lesionlab.model.input_check import LEAST_COLOUR

# How far past nearly all of its own images a model must reach, since other clinics differ.
_DISTANCE_MARGIN = 1.3
_TAUGHT_DISTANCE_MARGIN = 2.0  # where examples teach what to refuse
_SHARPNESS_MARGIN = 0.7
_PADDING_MARGIN = 0.1
_GREY_SHARE = 0.05  # of the training images; from there on, the model knows greyscale
_SMALLEST_SECOND = 0.15
_ACCEPTED = 0.997
_OUTGROWN = 0.05
_FOLDS = 4
_FEWEST_GROUPS = 8


def frame_limits(frames: Sequence[Frame], *, unpads: bool) -> dict[str, Any]:
    """The limits on plain facts of a frame: what the training images show is never refused."""
    sharpness, colour, padding = np.array([(f.sharpness, f.colour, f.padding) for f in frames]).T
    return {
        "least_sharpness": float(np.quantile(sharpness, 0.005) * _SHARPNESS_MARGIN),
        "needs_colour": bool((colour < LEAST_COLOUR).mean() < _GREY_SHARE),
        "most_padding": 1.0 if unpads else float(np.quantile(padding, 0.99) + _PADDING_MARGIN),
    }


def second_lesion_limit(seconds: Sequence[float]) -> float:
    """From held-out images, some of which show a smaller lesion beside the one that is meant."""
    return max(_SMALLEST_SECOND, float(np.quantile(seconds, 0.99)))


def fit_appearance_rules(
    appearances: Array, groups: Array, examples: Mapping[str, Array], inherited: Mapping[str, Array]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """Numbers and arrays, from accepted images and, by reason, examples to refuse or a rule."""
    centre, whitening = _whiten(appearances)
    distances = np.full(len(groups), 1e9)  # too few images to say what is unlike them
    folds = partition(np.zeros(len(groups)), groups, [1 / _FOLDS] * _FOLDS, seed=0)
    if len(set(groups)) >= _FEWEST_GROUPS:
        for fold in np.unique(folds):
            others_centre, others_whitening = _whiten(appearances[folds != fold])
            distances[folds == fold] = np.linalg.norm(
                (appearances[folds == fold] - others_centre) @ others_whitening, axis=1
            )
    whitened, rules = (appearances - centre) @ whitening, {}
    for reason, rule in inherited.items():
        margins = appearances @ rule[:-1] + rule[-1]
        if (margins > 0).mean() > _OUTGROWN:  # what the old model refused is what this one is for
            log.info("The input check drops the reason %r, which fits these images.", reason)
            continue
        bias = rule @ np.append(centre, 1) - max(0, np.quantile(margins, _ACCEPTED))
        rules[reason] = np.append(np.linalg.solve(whitening, rule[:-1]), bias)
    for reason, refused in examples.items():
        rules[reason] = _fit_rule(whitened, (refused - centre) @ whitening, folds)
    margin = _TAUGHT_DISTANCE_MARGIN if rules else _DISTANCE_MARGIN
    numbers = {"farthest": float(np.quantile(distances, 0.99) * margin), "reasons": list(rules)}
    rejection_rules = np.array(list(rules.values()), np.float32).reshape(-1, len(centre) + 1)
    return numbers, {"centre": centre, "whitening": whitening, "rejection_rules": rejection_rules}


def _fit_rule(accepted: Array, refused: Array, folds: Array) -> Array:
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
        1, np.quantile(np.concatenate(ours), _ACCEPTED), np.quantile(np.concatenate(examples), 0.03)
    )
    return weights


def _whiten(appearances: Array) -> tuple[Array, Array]:
    centre, spread = appearances.mean(axis=0), appearances.std(axis=0)
    spread = spread + 0.05 * spread.mean() + 1e-6
    variances, directions = np.linalg.eigh(ledoit_wolf((appearances - centre) / spread)[0])
    whitening = directions / np.sqrt(variances.clip(0.01)) / spread[:, None]
    return centre.astype(np.float32), whitening.astype(np.float32)
