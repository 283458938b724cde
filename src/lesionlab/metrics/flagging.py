"""Concerning lesions against the rest: the cancer AUC, and the operating point of `flag`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import means, share_difference, share_interval
from lesionlab.metrics.classification import classification_metrics
from lesionlab.metrics.intervals import part_interval

SIMILAR_WITHIN = 0.1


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
    here = float(positive.sum() / max(1, (positive | negative).sum()))
    share = here if prevalence is None else prevalence
    return with_predictive_values(means(columns, groups), share) | {"prevalence": share}


def with_predictive_values(figures: dict[str, Any], prevalence: float) -> dict[str, Any]:
    """Add them to a `sensitivity` and `specificity`, with intervals that follow from theirs."""
    if figures["sensitivity"] is None or figures["specificity"] is None:
        return figures
    spans = [figures["intervals"][name] for name in ("sensitivity", "specificity")]
    # Each is a value and its two limits.
    sensitivity, specificity = (
        np.array([figures[name], *(span or [np.nan] * 2)])
        for name, span in zip(("sensitivity", "specificity"), spans, strict=True)
    )
    caught, missed = prevalence * sensitivity, prevalence * (1 - sensitivity)[[0, 2, 1]]
    cleared, alarms = (
        (1 - prevalence) * specificity,
        (1 - prevalence) * (1 - specificity)[[0, 2, 1]],
    )
    found = figures | {"intervals": dict(figures["intervals"])}
    for side, right, wrong in (("positive", caught, alarms), ("negative", cleared, missed)):
        name, total = f"{side}_predictive_value", right[0] + wrong[0]
        found[name] = float(right[0] / total) if total else None
        found["intervals"][name] = part_interval(right, wrong) if total and all(spans) else None
    return found


def flag_against_rest(high: Array, cancer: Array, groups: Array, rows: Array) -> dict[str, Any]:
    """The flag within `rows`, how it differs from the other rows, and what that shows.

    `cancer` is as from `concerning_rows`.
    """
    found: dict[str, Any] = {"intervals": {}}
    for name, counted, kind in (("sensitivity", "cancers", 1), ("specificity", "benign", 0)):
        hits, own, rest = high == kind, (cancer == kind) & rows, (cancer == kind) & ~rows
        gap, span = share_difference(hits, groups, own, rest)
        found |= {
            counted: int(own.sum()),
            name: float(hits[own].mean()) if own.any() else None,
            f"{name}_difference": gap,
            f"{name}_verdict": _verdict(span),
        }
        found["intervals"] |= {
            name: share_interval(hits[own], groups[own]),
            f"{name}_difference": span,
        }
    return found


def _verdict(span: Sequence[float] | None) -> str:
    """A difference that is not shown is no sign of none, unless a large one is ruled out.

    >>> [_verdict(span) for span in ([-0.3, -0.1], [-0.05, 0.04], [-0.3, 0.05], None)]
    ['lower', 'similar', 'too few', 'too few']
    """
    if span is None:
        return "too few"
    if span[1] < 0 or span[0] > 0:
        return "lower" if span[1] < 0 else "higher"
    return "similar" if max(-span[0], span[1]) <= SIMILAR_WITHIN else "too few"
