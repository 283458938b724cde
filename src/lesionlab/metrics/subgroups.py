"""Headline figures within each subgroup."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.classification import classification_metrics

_KEPT = ("balanced_accuracy", "macro_auc", "accuracy")


def subgroup_metrics(
    truth: Array,
    scores: Array,
    classes: Sequence[str],
    groups: Array,
    strata: Mapping[str, Mapping[str, Array]],
) -> dict[str, dict[str, Any]]:
    """By column and value.

    Subgroups hold different classes, so `classes` gives how many each has.
    """

    def figures(rows: Array) -> dict[str, Any]:
        found = classification_metrics(truth[rows], scores[rows], classes, groups[rows])
        return {name: found[name] for name in _KEPT} | {
            "intervals": {name: found["intervals"][name] for name in _KEPT},
            "images": int(rows.sum()),
            "classes": len(np.unique(truth[rows])),
        }

    return {
        title: {value: figures(rows) for value, rows in parts.items()}
        for title, parts in strata.items()
    }
