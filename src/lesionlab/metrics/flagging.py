"""The operating point of `flag`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import means


def flag_metrics(
    high: Array,
    truth: Array,
    classes: Sequence[str],
    concerning: Sequence[str],
    groups: Array,
    prevalence: float | None = None,
) -> dict[str, Any]:
    """Sensitivity, specificity, and predictive values at `prevalence` (default: as here)."""
    positive = np.isin(truth, [classes.index(name) for name in concerning])
    columns = {
        "sensitivity": np.where(positive, high, np.nan),
        "specificity": np.where(positive, np.nan, ~high),
    }
    for name in concerning:
        columns[f"sensitivity_{name}"] = np.where(truth == classes.index(name), high, np.nan)
    figures = means(columns, groups)
    figures["prevalence"] = share = float(positive.mean()) if prevalence is None else prevalence
    if figures["sensitivity"] is not None and figures["specificity"] is not None:
        caught, cleared = share * figures["sensitivity"], (1 - share) * figures["specificity"]
        raised = caught + 1 - share - cleared
        figures["positive_predictive_value"] = caught / raised if high.any() else None
        figures["negative_predictive_value"] = None if high.all() else cleared / (1 - raised)
    return figures
