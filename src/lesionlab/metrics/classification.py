"""How well scores match true classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csc_array

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import (
    FEWEST_GROUPS,
    Statistic,
    number,
    ratio,
    replicate,
    share_interval,
)
from lesionlab.metrics.intervals import auc_interval, effective_count, exact_interval, mean_interval

PER_CLASS = ("sensitivity", "specificity", "precision", "f1", "auc", "accuracy")
OVERALL = {
    "balanced_accuracy": "sensitivity",
    "macro_auc": "auc",
    "macro_specificity": "specificity",
    "one_against_rest_accuracy": "accuracy",
}


def top_class(scores: Array) -> Array:
    """The best class of each row, or -1 for a tie, which counts as wrong (as in ISIC's scorer).

    >>> top_class(np.array([[0.2, 0.8], [0.5, 0.5]])).tolist()
    [1, -1]
    """
    tied = (scores == scores.max(axis=1, keepdims=True)).sum(axis=1) > 1
    return np.where(tied, -1, scores.argmax(axis=1))


def class_statistic(truth: Array, scores: Array, *, auc: bool = True) -> Statistic[Any]:
    """Overall figures by name, and per-class ones by (name, class)."""
    numbers = np.arange(scores.shape[1])
    actual, called = truth[:, None] == numbers, top_class(scores)[:, None] == numbers
    present = actual.any(axis=0)
    ladders = [_ladder(actual[:, n], scores[:, n]) for n in numbers] if auc else []

    def statistic(weights: Array) -> dict[Any, Array]:
        total = weights.sum(axis=1, keepdims=True)
        real, said, right = weights @ actual, weights @ called, weights @ (actual & called)
        rejected = total - real - said + right
        table = {
            "sensitivity": ratio(right, real),
            "specificity": ratio(rejected, total - real),
            "precision": ratio(right, said),
            "f1": np.where(real > 0, ratio(2 * right, real + said), np.nan),
            "auc": _areas(ladders, weights) if auc else real * np.nan,
            "accuracy": (right + rejected) / total,
        }
        figures: dict[Any, Array] = {"accuracy": right.sum(axis=1) / total[:, 0]}
        for name, part in OVERALL.items():
            values = table[part][:, present]
            figures[name] = ratio(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1))
        return figures | {(name, n): table[name][:, n] for name in PER_CLASS for n in numbers}

    return statistic


def _ladder(positive: Array, score: Array) -> csc_array:
    """Sums the rows by their place among the positives' distinct scores.

    Each score has three rungs: the negatives just below it, those that tie, and its positives.
    """
    levels = np.unique(score[positive])
    below, up_to = levels.searchsorted(score), levels.searchsorted(score, "right")
    rungs = 3 * below + (up_to - below) + positive
    shape, rows = (3 * len(levels) + 3, len(score)), np.arange(len(score))
    return csc_array((np.ones(len(score)), (rungs, rows)), shape)


def _areas(ladders: Sequence[csc_array], weights: Array) -> Array:
    """Replicates x classes: the share of pairs that the positive wins, a tie being half."""
    by_row, areas = np.ascontiguousarray(weights.T), []
    for ladder in ladders:
        sums = ladder @ by_row
        below, tied, positives = sums[0::3], sums[1::3], sums[2::3]
        negatives = (below + tied).cumsum(axis=0)
        wins = np.einsum("ij,ij->j", positives, negatives - tied / 2)
        areas.append(ratio(wins, positives.sum(axis=0) * negatives[-1]))
    return np.column_stack(areas)


def classification_metrics(
    truth: Array, scores: Array, classes: Sequence[str], groups: Array
) -> dict[str, Any]:
    """Figures with 95% intervals. Averages run over the classes that occur in `truth`."""
    statistic = class_statistic(truth, scores)
    whole = statistic(np.ones((1, len(groups))))
    values: dict[Any, Any] = {name: number(value[0]) for name, value in whole.items()}
    called = top_class(scores)
    intervals: dict[Any, list[float] | None] = dict.fromkeys(values)
    if len(np.unique(groups)) >= FEWEST_GROUPS:
        resampled = replicate(statistic, groups)
        intervals |= _intervals(truth, called, groups, len(classes), values, resampled)
    per_class, notes = {}, []
    for n, name in enumerate(classes):
        spans = {figure: intervals[figure, n] for figure in PER_CLASS}
        if not (count := len(np.unique(groups[truth == n]))):
            notes.append(f"{name} does not occur in the truth, and is left out of the averages.")
        elif count < FEWEST_GROUPS:
            notes.append(
                f"{name} has too few patients or lesions ({count}) for an interval of its own."
            )
        if count < FEWEST_GROUPS:
            spans |= {"f1": None, "auc": None}
        per_class[name] = {figure: values[figure, n] for figure in PER_CLASS}
        per_class[name] |= {"images": int((truth == n).sum()), "intervals": spans}
    if ties := int((called < 0).sum()):
        notes.append(f"{ties:,} images have a tie for the top score, which counts as wrong.")
    confusion = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(confusion, (truth, called), 1)
    overall = ("accuracy", *OVERALL)
    return {name: values[name] for name in overall} | {
        "intervals": {name: intervals[name] for name in overall},
        "per_class": per_class,
        "classes": list(classes),
        "confusion_matrix": confusion[:, : None if ties else -1].tolist(),
        "notes": notes,
    }


def _intervals(
    truth: Array,
    called: Array,
    groups: Array,
    class_count: int,
    values: dict[Any, Any],
    resampled: dict[Any, Array],
) -> dict[Any, list[float] | None]:
    found: dict[Any, list[float] | None] = {"accuracy": share_interval(called == truth, groups)}
    parts: dict[str, dict[int, list[float]]] = {part: {} for part in OVERALL.values()}
    for n in range(class_count):
        real, said = truth == n, called == n
        agree = real == said
        rows_of = {
            "sensitivity": real,
            "specificity": ~real,
            "precision": said,
            "accuracy": np.ones_like(real),
        }
        for name, rows in rows_of.items():
            found[name, n] = share_interval(agree[rows], groups[rows])
            if name in parts and real.any() and rows.any():
                count = effective_count(agree[rows], groups[rows])
                parts[name][n] = exact_interval(values[name, n], count)
        # F1 rises with the share of hits among the images that are, or are called, this class.
        span = share_interval(agree[real | said], groups[real | said])
        found["f1", n] = span and [2 * share / (1 + share) for share in span]
        if values["auc", n] is not None:
            sides = len(np.unique(groups[real])), len(np.unique(groups[~real]))
            variance = float(np.nanvar(resampled["auc", n]))
            found["auc", n] = parts["auc"][n] = auc_interval(values["auc", n], *sides, variance)
    for name, part in OVERALL.items():
        if spans := parts[part]:
            # Only sensitivities rest on separate images; the other figures share their errors.
            together = _correlations(
                [resampled[part, n] for n in spans], float(part != "sensitivity")
            )
            figures = np.array([values[part, n] for n in spans])
            found[name] = mean_interval(figures, list(spans.values()), together)
    return found


def _correlations(resampled: list[Array], where_unknown: float) -> Array:
    """A figure that never varies, such as a perfect one, has none that can be measured."""
    centred = np.nan_to_num([figure - np.nanmean(figure) for figure in resampled])
    lengths = np.linalg.norm(centred.round(12), axis=1)
    found = np.nan_to_num(ratio(centred @ centred.T, np.outer(lengths, lengths)), nan=where_unknown)
    np.fill_diagonal(found, 1)
    return found


def reliability(truth: Array, scores: Array, bins: int = 10) -> tuple[Array, Array, Array]:
    """Per bin of the top score: its weight, mean score and accuracy, classes weighted equally."""
    weights = 1 / np.bincount(truth)[truth]
    top = scores.max(axis=1)
    position = np.minimum((top * bins).astype(int), bins - 1)
    mass, confidence, right = (
        np.bincount(position, weights * column, bins)
        for column in (1, top, top_class(scores) == truth)
    )
    return mass / mass.sum(), ratio(confidence, mass), ratio(right, mass)


def calibration_error(truth: Array, scores: Array) -> float:
    mass, confidence, accuracy = reliability(truth, scores)
    return float(np.nansum(mass * np.abs(confidence - accuracy)))


def balanced_log_loss(truth: Array, scores: Array) -> float:
    losses = -np.log(scores[np.arange(len(truth)), truth].clip(1e-12))
    return float(np.average(losses, weights=1 / np.bincount(truth)[truth]))
