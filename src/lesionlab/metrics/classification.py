"""How well scores match true classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import FEWEST_GROUPS, Statistic, estimate, honest_interval, ratio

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
    orders = np.argsort(scores, axis=0).T
    tie_starts = [
        np.unique(scores[order, n], return_index=True)[1] for n, order in enumerate(orders)
    ]

    def area(weights: Array, n: int) -> Array:
        ordered = weights[:, orders[n]]
        positives = np.add.reduceat(ordered * actual[orders[n], n], tie_starts[n], axis=1)
        negatives = np.add.reduceat(ordered, tie_starts[n], axis=1) - positives
        wins = (positives * (negatives.cumsum(axis=1) - negatives / 2)).sum(axis=1)
        return ratio(wins, positives.sum(axis=1) * negatives.sum(axis=1))

    def statistic(weights: Array) -> dict[Any, Array]:
        total = weights.sum(axis=1, keepdims=True)
        real, said, right = weights @ actual, weights @ called, weights @ (actual & called)
        rejected = total - real - said + right
        table = {
            "sensitivity": ratio(right, real),
            "specificity": ratio(rejected, total - real),
            "precision": ratio(right, said),
            "f1": np.where(real > 0, ratio(2 * right, real + said), np.nan),
            "auc": np.column_stack([area(weights, int(n)) for n in numbers])
            if auc
            else real * np.nan,
            "accuracy": (right + rejected) / total,
        }
        figures: dict[Any, Array] = {"accuracy": right.sum(axis=1) / total[:, 0]}
        for name, part in OVERALL.items():
            values = table[part][:, present]
            figures[name] = ratio(np.nansum(values, axis=1), np.isfinite(values).sum(axis=1))
        return figures | {(name, n): table[name][:, n] for name in PER_CLASS for n in numbers}

    return statistic


def balanced_support(truth: Array, groups: Array) -> float:
    """An average over classes is as unsure as its rarest class: that class's count of groups."""
    return min(len(np.unique(groups[truth == n])) for n in np.unique(truth))


def classification_metrics(
    truth: Array, scores: Array, classes: Sequence[str], groups: Array
) -> dict[str, Any]:
    """Figures with 95% intervals. Averages run over the classes that occur in `truth`."""
    counts = [len(np.unique(groups[truth == n])) for n in range(len(classes))]
    support: dict[Any, float] = dict.fromkeys(
        ("balanced_accuracy", "macro_auc"), balanced_support(truth, groups)
    )
    support |= {
        (name, n): counts[n] for name in ("sensitivity", "f1", "auc") for n in range(len(classes))
    }
    values, intervals = estimate(class_statistic(truth, scores), groups, support)
    called = top_class(scores)
    per_class, notes = {}, []
    for n, name in enumerate(classes):
        count = counts[n]
        spans = {figure: intervals[figure, n] for figure in PER_CLASS}
        for figure, rows in (
            ("sensitivity", truth == n),
            ("specificity", truth != n),
            ("precision", called == n),
        ):
            spans[figure] = honest_interval(values[figure, n], spans[figure], groups[rows])
        if not count:
            notes.append(f"{name} does not occur in the truth, and is left out of the averages.")
        elif count < FEWEST_GROUPS:
            spans |= {"f1": None, "auc": None}
            notes.append(
                f"{name} has too few patients or lesions ({count}) for an interval of its own."
            )
        per_class[name] = {figure: values[figure, n] for figure in PER_CLASS}
        per_class[name] |= {"images": int((truth == n).sum()), "intervals": spans}
    if ties := int((called < 0).sum()):
        notes.append(f"{ties:,} images have a tie for the top score, which counts as wrong.")
    confusion = np.zeros((len(classes), len(classes) + 1), int)
    np.add.at(confusion, (truth, called), 1)
    overall = ("accuracy", *OVERALL)
    spans = {name: intervals[name] for name in overall}
    for name in ("accuracy", "balanced_accuracy"):
        spans[name] = honest_interval(values[name], spans[name], groups)
    return {name: values[name] for name in overall} | {
        "intervals": spans,
        "per_class": per_class,
        "classes": list(classes),
        "confusion_matrix": confusion[:, : None if ties else -1].tolist(),
        "notes": notes,
    }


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
