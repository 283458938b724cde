"""Concerning lesions against the rest: the cancer AUC, and the operating point of `flag`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.classification import classification_metrics


def concerning_rows(allowed: Array, classes: Sequence[str], concerning: Sequence[str]) -> Array:
    """1 where all that a label allows is concerning, 0 where none is, and otherwise NaN."""
    inside = np.isin(classes, concerning)
    may, may_not = (allowed & inside).any(axis=1), (allowed & ~inside).any(axis=1)
    return np.where(may != may_not, may, np.nan)


def cancer_auc(concern: Array, cancer: Array, groups: Array) -> dict[str, Any]:
    """The AUC of `concern` for `concerning_rows`, with `intervals`; absent unless both occur."""
    known = ~np.isnan(cancer)
    if len(set(cancer[known])) < 2:
        return {"intervals": {}}
    scores = np.column_stack([-concern, concern])[known]
    found = classification_metrics(cancer[known].astype(int), scores, "01", groups[known])
    return {
        "cancer_auc": found["macro_auc"],
        "intervals": {"cancer_auc": found["intervals"]["macro_auc"]},
    }


def flag_metrics(
    high: Array,
    allowed: Array,
    classes: Sequence[str],
    concerning: Sequence[str],
    groups: Array,
    prevalence: float | None = None,
) -> dict[str, Any]:
    """Sensitivity, specificity, and predictive values at `prevalence` (default: as here).

    `allowed` is rows x classes. A label that allows classes of both kinds counts for neither.
    """
    cancer = concerning_rows(allowed, classes, concerning)
    positive, negative = cancer == 1, cancer == 0
    columns = {
        "sensitivity": np.where(positive, high, np.nan),
        "specificity": np.where(negative, ~high, np.nan),
    }
    for name in concerning:
        only = allowed[:, classes.index(name)] & (allowed.sum(axis=1) == 1)
        columns[f"sensitivity_{name}"] = np.where(only, high, np.nan)
    figures = means(columns, groups)
    here = float(positive.sum() / max(1, (positive | negative).sum()))
    figures["prevalence"] = share = here if prevalence is None else prevalence
    if figures["sensitivity"] is not None and figures["specificity"] is not None:
        caught, cleared = share * figures["sensitivity"], (1 - share) * figures["specificity"]
        raised = caught + 1 - share - cleared
        figures["positive_predictive_value"] = caught / raised if high.any() else None
        figures["negative_predictive_value"] = None if high.all() else cleared / (1 - raised)
    return figures
