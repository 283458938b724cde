"""Headline figures within each subgroup."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import FEWEST_GROUPS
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

    Subgroups hold different classes, so `classes` gives how many each has. An AUC needs two
    classes with five patients or lesions each.
    """

    def figures(rows: Array) -> dict[str, Any]:
        found = classification_metrics(truth[rows], scores[rows], classes, groups[rows])
        counts = [len(np.unique(groups[rows & (truth == n)])) for n in range(len(classes))]
        if sum(count >= FEWEST_GROUPS for count in counts) < 2:
            found["macro_auc"] = found["intervals"]["macro_auc"] = None
        return {name: found[name] for name in _KEPT} | {
            "intervals": {name: found["intervals"][name] for name in _KEPT},
            "images": int(rows.sum()),
            "classes": len(np.unique(truth[rows])),
        }

    return {
        title: {value: figures(rows) for value, rows in parts.items()}
        for title, parts in strata.items()
    }
