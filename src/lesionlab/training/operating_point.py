"""Calibration, the flag's threshold, and the honest figures that the holdout gives for the card."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, cast

import numpy as np

from lesionlab.core.classes import choose_classes, usually_concerning, usually_harmless
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.figures import HoldoutFigures
from lesionlab.core.progress import log
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import allowed_classes, single_classes
from lesionlab.datasets.strata import usual_strata
from lesionlab.metrics.classification import (
    balanced_log_loss,
    calibration_error,
    classification_metrics,
)
from lesionlab.metrics.flagging import cancer_auc, concerning_rows, flag_metrics
from lesionlab.metrics.subgroups import subgroup_metrics
from lesionlab.model.calibration import IMAGE_TYPES, Calibration, Flag
from lesionlab.model.manifest import CalibrationRecord, FlagRecord, ImageTypeRecord, OperatingPoint
from lesionlab.model.model import Model
from lesionlab.training.calibration import (
    cross_fitted_scores,
    fit_calibration,
    flag_threshold,
    lesions_needed,
    source_weights,
)


def default_concerning(classes: Sequence[str]) -> list[str]:
    """The known cancers, or none while any class might be an unrecognised one."""
    concerning, harmless = usually_concerning(classes), usually_harmless(classes)
    return concerning if harmless and len(concerning) + len(harmless) == len(classes) else []


def plan_flag(classes: Sequence[str], concerning: Sequence[str] | None, target: float) -> Flag:
    """Check the flag's options before any work."""
    if not 0 < target < 1:
        raise LesionlabError(
            f"--target-sensitivity must lie between 0 and 1, such as 0.95, not {target}."
        )
    if concerning is None:
        return Flag(default_concerning(classes), target, None)
    chosen = choose_classes(concerning, classes, "--concerning")
    if len(chosen) == len(classes):
        raise LesionlabError(
            "--concerning names every class, so every image would be flagged; leave one out."
        )
    return Flag(chosen, target, None)


@dataclass
class _Holdout:
    raw: Array
    data: Dataset
    classes: list[str]
    flag: Flag

    def __post_init__(self) -> None:
        self.allowed = allowed_classes(self.data.table["label"], self.classes, "The model")
        self.labels = single_classes(self.allowed)
        self.cancer = concerning_rows(self.allowed, self.classes, self.flag.concerning)
        self.sources = self.data.table["source"].to_numpy(str)

    def fit(self, rows: Array, start: Calibration | None) -> tuple[Calibration, Array, Flag]:
        """The calibration of these rows, their cross-fitted scores, and the flag set on those."""
        raw, labels, lesions = self.raw[rows], self.labels[rows], self.data.lesions[rows]
        sources, single = self.sources[rows], labels >= 0
        if len(set(labels[single])) < 2:
            assert start  # which only the rows of one image type can lack
            calibration, scores = start, start(raw)
        else:
            known = raw[single], labels[single], source_weights(lesions, sources)[single]
            calibration = fit_calibration(*known, start)
            scores = calibration(raw)
            scores[single] = cross_fitted_scores(*known, self.data.groups[rows][single], start)
        cancer = self.cancer[rows] == 1
        threshold = flag_threshold(
            self.flag.concern(scores[cancer], self.classes),
            lesions[cancer],
            sources[cancer],
            self.flag.target_sensitivity,
        )
        return calibration, scores, replace(self.flag, threshold=threshold)

    def figures(self, rows: Array, scores: Array, flag: Flag) -> dict[str, Any]:
        """The cancer AUC and the flag's figures on these rows, which have these `scores`."""
        concern, groups = flag.concern(scores, self.classes), self.data.groups[rows]
        found = cancer_auc(concern, self.cancer[rows], groups) | {"images": len(scores)}
        if flag.threshold is not None:
            found["flag"] = flag_metrics(
                concern >= flag.threshold, self.allowed[rows], self.classes, flag.concerning, groups
            )
        return found


def set_operating_point(
    raw: Array,
    held: Dataset,
    image_types: Array,
    classes: list[str],
    flag: Flag,
    *,
    full_card: bool = True,
    start: Model | None = None,
) -> OperatingPoint:
    """The manifest's `calibration`, `flag`, `image_types` and `holdout`, from `held`'s raw scores.

    `image_types` are as the model tells them, or "". `start` is the model being recalibrated.
    """
    holdout, everything = _Holdout(raw, held, classes, flag), np.ones(len(held), bool)
    calibration, scores, flag = holdout.fit(everything, start.calibration if start else None)
    overall = holdout.figures(everything, scores, flag)
    points: dict[str, ImageTypeRecord] = {}
    for name in IMAGE_TYPES if image_types[0] else ():
        rows = image_types == name
        own, scores[rows], own_flag = holdout.fit(
            rows, start.calibration_for(name) if start else calibration
        )
        points[name] = {"calibration": _record(own), "threshold": own_flag.threshold}
        if rows.any():
            points[name]["holdout"] = cast(
                HoldoutFigures, holdout.figures(rows, scores[rows], own_flag)
            )
        elif start and start.flag == replace(flag, threshold=start.flag.threshold):
            points[name] = start.manifest["image_types"][name]  # its network is unchanged
    if points:
        overall.pop("flag", None)  # the pooled threshold is never applied
    if full_card:
        _explain_missing_flag(flag, points, classes)
    single = holdout.labels >= 0
    labels, scores, held = holdout.labels[single], scores[single], held.subset(single)
    strata = usual_strata(held.table) if full_card else {}
    if len(found := np.unique(image_types[single])) > 1:
        strata["image type"] = {str(name): image_types[single] == name for name in found}
    results = classification_metrics(labels, scores, classes, held.groups)
    results |= overall | {
        "intervals": results["intervals"] | overall["intervals"],
        "log_loss": balanced_log_loss(labels, scores),
        "calibration_error": calibration_error(labels, scores),
        "by": subgroup_metrics(labels, scores, classes, held.groups, strata),
    }
    return {
        "calibration": _record(calibration),
        "flag": cast(FlagRecord, asdict(flag)),
        "image_types": points,
        "holdout": cast(HoldoutFigures, results),
    }


def _record(calibration: Calibration) -> CalibrationRecord:
    return {"scale": calibration.scale, "bias": list(calibration.bias)}


def _explain_missing_flag(flag: Flag, points: Mapping[str, Any], classes: list[str]) -> None:
    known = [*usually_concerning(classes), *usually_harmless(classes)]
    if not flag.concerning and (unknown := [name for name in classes if name not in known]):
        log.warning(
            "The flag will be not_assessed: it is not known whether %s is harmless. "
            "Name the classes to flag with --concerning.",
            some(unknown),
        )
    thresholds = {f" for {name} images": point["threshold"] for name, point in points.items()}
    for which, threshold in (thresholds or {"": flag.threshold}).items():
        if flag.concerning and threshold is None:
            log.warning(
                "The flag will be not_assessed%s: it needs %d held-out concerning lesions.",
                which,
                lesions_needed(flag.target_sensitivity),
            )
