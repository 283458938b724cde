"""Calibration, the flag's threshold, and the honest figures that the holdout gives for the card."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from lesionlab.core.classes import find_class, usually_concerning
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.progress import log
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.strata import usual_strata
from lesionlab.metrics.classification import (
    balanced_log_loss,
    calibration_error,
    classification_metrics,
)
from lesionlab.metrics.flagging import flag_metrics
from lesionlab.metrics.subgroups import subgroup_metrics
from lesionlab.model.calibration import Calibration, Flag
from lesionlab.training.calibration import (
    cross_fitted_scores,
    fit_calibration,
    flag_threshold,
    lesions_needed,
)


def plan_flag(classes: Sequence[str], concerning: Sequence[str] | None, target: float) -> Flag:
    """Check the flag's options before any work. By default, known cancers are concerning."""
    if not 0 < target < 1:
        raise LesionlabError(
            f"--target-sensitivity must lie between 0 and 1, such as 0.95, not {target}."
        )
    names = usually_concerning(classes) if concerning is None else concerning
    if unknown := [name for name in names if find_class(name, classes) is None]:
        raise LesionlabError(
            f"--concerning names {some(unknown)}, but the classes are {some(classes, 30)}."
        )
    chosen = [name for name in classes if find_class(name, names)]
    if len(chosen) == len(classes) and concerning is not None:
        raise LesionlabError(
            "--concerning names every class, so every image would be flagged; leave one out."
        )
    return Flag(chosen if len(chosen) < len(classes) else [], target, None)


def set_operating_point(
    raw: Array,
    labels: Array,
    held: Dataset,
    classes: list[str],
    flag: Flag,
    *,
    full_card: bool = True,
    start: Calibration | None = None,
) -> dict[str, Any]:
    """The manifest's `calibration`, `flag` and `holdout`, from the raw scores of `held`."""
    scores = cross_fitted_scores(raw, labels, held.lesions, held.groups, start)
    concern = flag.concern(scores, classes)
    positive = np.isin(labels, [classes.index(name) for name in flag.concerning])
    sources = held.table["source"].to_numpy(str)
    threshold = flag_threshold(
        concern[positive], held.lesions[positive], sources[positive], flag.target_sensitivity
    )
    if flag.concerning and threshold is None and full_card:
        log.warning(
            "The flag will be not_assessed: it needs %d held-out concerning lesions, "
            "and there are %d.",
            lesions_needed(flag.target_sensitivity),
            len(set(held.lesions[positive])),
        )
    results = classification_metrics(labels, scores, classes, held.groups)
    results |= {
        "images": len(held),
        "log_loss": balanced_log_loss(labels, scores),
        "calibration_error": calibration_error(labels, scores),
        "by": subgroup_metrics(
            labels, scores, classes, held.groups, usual_strata(held.table) if full_card else {}
        ),
    }
    if threshold is not None:
        results["flag"] = flag_metrics(
            concern >= threshold, labels, classes, flag.concerning, held.groups
        )
    return {
        "calibration": asdict(fit_calibration(raw, labels, held.lesions, start)),
        "flag": asdict(replace(flag, threshold=threshold)),
        "holdout": results,
    }
