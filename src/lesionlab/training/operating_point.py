"""All that the holdout decides, and the honest figures that it gives for the card."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any, cast

import numpy as np

from lesionlab.core.classes import choose_classes, usually_concerning, usually_harmless
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.figures import HoldoutFigures
from lesionlab.core.progress import log
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.strata import usual_strata
from lesionlab.metrics.classification import balanced_log_loss, calibration_error
from lesionlab.metrics.subgroups import subgroup_metrics
from lesionlab.model.calibration import IMAGE_TYPES, Calibration, Flag
from lesionlab.model.inputs import Input
from lesionlab.model.judge import Finding
from lesionlab.model.manifest import (
    CalibrationRecord,
    CombinationRecord,
    FlagRecord,
    ImageTypeRecord,
    OperatingPoint,
)
from lesionlab.model.model import Model
from lesionlab.training.calibration import lesions_needed
from lesionlab.training.combining import combinations
from lesionlab.training.holdout_scores import Holdout

_HEADLINES = ("images", "balanced_accuracy", "macro_auc", "cancer_auc", "flag", "intervals")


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


def set_operating_point(
    raw: Array,
    held: Dataset,
    image_types: Array,
    classes: list[str],
    flag: Flag,
    *,
    inputs: Sequence[Input] = (),
    evidence: Array | None = None,
    full_card: bool = True,
    start: Model | None = None,
) -> OperatingPoint:
    """All that the manifest takes from `held`'s raw scores and the `evidence` of their `inputs`.

    `image_types` are as the model tells them, or "". `start` is the model being recalibrated.
    """
    holdout, everything = Holdout(held, classes, flag), np.ones(len(held), bool)
    calibration, scores = holdout.calibration(everything, raw, start.calibration if start else None)
    flag = replace(flag, threshold=holdout.threshold(everything, scores))
    floors = holdout.floors(everything, scores)
    points: dict[str, ImageTypeRecord] = {}
    for name in IMAGE_TYPES if image_types[0] else ():
        rows = image_types == name
        own, scores[rows] = holdout.calibration(
            rows, raw[rows], start.calibration_for(name) if start else calibration
        )
        points[name] = {
            "calibration": _record(own),
            "threshold": (threshold := holdout.threshold(rows, scores[rows])),
            "floors": holdout.floors(rows, scores[rows]),
        }
        if rows.any():
            figures = holdout.figures(rows, scores[rows], threshold)
            points[name]["holdout"] = cast(HoldoutFigures, figures)
        elif start and start.flag == replace(flag, threshold=start.flag.threshold):
            points[name] = start.manifest["image_types"][name]  # its network is unchanged
    if full_card:
        _explain_missing_flag(flag, points, classes)
    evidence = np.empty((len(held), 0, len(classes))) if evidence is None else evidence
    findings = list(map(Finding, map(str, image_types), scores, evidence, strict=True))
    # With image types, the pooled threshold is never applied.
    results = holdout.class_figures(everything, scores, None if points else flag.threshold)
    single = holdout.labels >= 0
    labels, scores, held = holdout.labels[single], scores[single], held.subset(single)
    strata = usual_strata(held.table) if full_card else {}
    if len(found := np.unique(image_types[single])) > 1:
        strata["image type"] = {str(name): image_types[single] == name for name in found}
    results |= {
        "log_loss": balanced_log_loss(labels, scores),
        "calibration_error": calibration_error(labels, scores),
        "by": subgroup_metrics(labels, scores, classes, held.groups, strata),
    }
    return {
        "calibration": _record(calibration),
        "flag": cast(FlagRecord, asdict(flag)),
        "floors": floors,
        "image_types": points,
        "inputs": json.loads(json.dumps(list(map(asdict, inputs)))),
        "combinations": list(_combinations(holdout, findings)),
        "holdout": cast(HoldoutFigures, results),
    }


def _combinations(holdout: Holdout, findings: list[Finding]) -> Iterator[CombinationRecord]:
    for basis, (rows, terms) in combinations(findings, holdout.data.lesions).items():
        weights, scores = holdout.weights(rows, terms, basis)
        figures = holdout.class_figures(rows, scores, threshold := holdout.threshold(rows, scores))
        yield {
            "image_types": list(basis.image_types),
            "inputs": basis.inputs,
            "weights": weights,
            "threshold": threshold,
            "floors": holdout.floors(rows, scores),
            "holdout": cast(HoldoutFigures, {k: v for k, v in figures.items() if k in _HEADLINES}),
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
                "The flag will be not_assessed%s: it needs %d held-out concerning lesions, "
                "and --folds 5 holds out every lesion once.",
                which,
                lesions_needed(flag.target_sensitivity),
            )
