"""From per-image outcomes to figures, files and a report."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.figures import (
    ClassFigures,
    FlagFigures,
    Intervals,
    LesionFigures,
    Metrics,
    Refusals,
    SubgroupFigures,
)
from lesionlab.core.files import AnyPath, folders_of, write_csv, write_json, write_text
from lesionlab.core.outputs import Outputs
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.label_sets import allowed_classes, label_indices
from lesionlab.datasets.strata import SKIN_TYPE_COLUMNS, strata
from lesionlab.datasets.tables import find_column
from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.classification import calibration_error, classification_metrics, top_class
from lesionlab.metrics.flagging import cancer_auc, concerning_rows, flag_metrics
from lesionlab.metrics.masks import MASK_FIGURES
from lesionlab.metrics.subgroups import subgroup_metrics
from lesionlab.reports.summary import evaluation_text
from lesionlab.training.operating_point import default_concerning

_WORST_SHOWN = 12


@dataclass
class Outcome:
    """What a method made of one image."""

    scores: Sequence[float] = ()
    flag: str = "not_assessed"
    status: str = "ok"
    reason: str = ""
    outline: dict[str, float] = field(default_factory=dict)  # Jaccard and the like
    image_type: str = ""


class Evaluation:
    """How a method did on labelled images.

    `metrics` is what `metrics.json` holds, and `predictions` has a row for each image. The
    top-level figures are attributes too; one that the data cannot give is None.
    """

    images: int
    groups: int
    unreadable: int
    leaky: bool
    notes: list[str]
    intervals: Intervals
    refusals: Refusals
    balanced_accuracy: float | None = None
    macro_auc: float | None = None
    cancer_auc: float | None = None
    accuracy: float | None = None
    macro_specificity: float | None = None
    one_against_rest_accuracy: float | None = None
    calibration_error: float | None = None
    per_class: dict[str, ClassFigures] | None = None
    confusion_matrix: list[list[int]] | None = None
    per_lesion: LesionFigures | None = None
    flag: FlagFigures | None = None
    by: dict[str, dict[str, SubgroupFigures]] | None = None
    masks: int | None = None
    jaccard: float | None = None
    thresholded_jaccard: float | None = None
    dice: float | None = None
    pixel_sensitivity: float | None = None
    pixel_specificity: float | None = None
    pixel_accuracy: float | None = None

    def __init__(
        self,
        data: Dataset,
        outcomes: Sequence[Outcome],
        classes: Sequence[str],
        name: str,
        *,
        concerning: Sequence[str] = (),
        by: Sequence[str] = (),
        prevalence: float | None = None,
        notes: Sequence[str] = (),
    ) -> None:
        self.name, self.classes = name, list(classes)
        self._data = data
        self.flattered = data.leaky or bool(notes)  # the caller's notes are all about leaks
        self.predictions = _table(data, outcomes, self.classes)
        readable = np.array([outcome.status != "unreadable" for outcome in outcomes])
        self._figures: dict[str, Any] = {
            "images": int(readable.sum()),
            "groups": len(set(data.groups[readable])),
            "unreadable": int((~readable).sum()),
            "leaky": data.leaky,
            "intervals": {},
            "notes": [
                *(
                    ["LEAKY: images were not grouped, so these figures flatter."]
                    if data.leaky
                    else []
                ),
                *notes,
            ],
        }
        if not readable.all():
            self._note(
                f"{(~readable).sum():,} unreadable files are not scored "
                f"({some(data.table['path'][~readable], 3)})."
            )
        self.truth, self.scores = np.empty(0, int), np.empty((0, len(classes)))
        labels = data.table["label"] if classes else data.table["label"].str[:0]
        allowed = allowed_classes(labels, self.classes, name) & readable[:, None]
        self.scored, labelled = allowed.sum(axis=1) == 1, allowed.any(axis=1)
        divisions = {column: strata(data.table[column]) for column in check_by(data, by)}
        if self.scored.any():
            self._classify(data.subset(self.scored), divisions)
        if labelled.any():
            concerning = concerning or default_concerning(self.classes)
            self._judge_flag(labelled, allowed[labelled], concerning, prevalence)
            if sets := int((labelled & ~self.scored).sum()):
                self._note(
                    f"{sets:,} images have a label that allows several classes; they count only "
                    "in the cancer AUC and the flag."
                )
            if unlabelled := int((readable & ~labelled).sum()):
                self._note(
                    f"{unlabelled:,} images have no label, and so no part in the class figures."
                )
        if "jaccard" in self.predictions:
            outlines = {name: self.predictions[name].to_numpy(float) for name in MASK_FIGURES}
            self._add(
                means(outlines, data.groups)
                | {"masks": int(np.isfinite(outlines["jaccard"]).sum())}
            )
            for column, parts in divisions.items():
                for value, rows in parts.items():
                    found = means({"jaccard": outlines["jaccard"][rows]}, data.groups[rows])
                    _merge(
                        self._figures.setdefault("by", {})
                        .setdefault(column, {})
                        .setdefault(value, {"images": int(rows.sum())}),
                        found,
                    )
            if without := int(readable.sum()) - self._figures["masks"]:
                self._note(
                    f"{without:,} images have no true mask, and so no part in the outline figures."
                )
        elif not labelled.any():
            raise LesionlabError(
                "No readable image has a label or mask to score against; check the data."
            )
        self._figures["refusals"] = _refusals(data, self.predictions)
        self.metrics = cast(Metrics, self._figures)
        for key, value in self._figures.items():
            setattr(self, key, value)

    def _note(self, note: str) -> None:
        self._figures["notes"].append(note)

    def _add(self, figures: dict[str, Any]) -> None:
        self._figures["notes"] += figures.pop("notes", [])
        _merge(self._figures, figures)

    def _judge_flag(
        self, labelled: Array, allowed: Array, concerning: Sequence[str], prevalence: float | None
    ) -> None:
        rows, groups = self.predictions[labelled], self._data.groups[labelled]
        concerning = [name for name in concerning if name in self.classes]
        if not concerning:
            if prevalence is not None:
                raise LesionlabError(
                    f"--prevalence needs to know which of {some(self.classes, 12)} are cancers; "
                    "give them their usual names, such as MEL and NV, or leave it out."
                )
            return
        scores = rows[[f"p_{name}" for name in self.classes]].to_numpy(float)
        inside = np.isin(self.classes, concerning)
        if are_shares(scores):
            cancer = concerning_rows(allowed, self.classes, concerning)
            self._add(cancer_auc(scores[:, inside].sum(axis=1), cancer, groups))
        high, assessed = (rows["flag"] == "high").to_numpy(), rows["flag"] != "not_assessed"
        if not assessed.any():
            if prevalence is None:
                return
            high, assessed = np.append(inside, False)[top_class(scores)], ~assessed
            self._note("There is no flag, so its figures are those of a concerning top class.")
        elif not assessed.all():
            self._note(f"The flag's figures leave out {(~assessed).sum():,} not_assessed images.")
        self._figures["flag"] = flag_metrics(
            high[assessed],
            allowed[assessed],
            self.classes,
            concerning,
            groups[assessed],
            prevalence,
        )

    def _classify(self, data: Dataset, divisions: dict[str, dict[str, Array]]) -> None:
        rows = self.predictions[self.scored]
        self.truth = truth = label_indices(data.table["label"], self.classes, self.name)
        self.scores = scores = rows[[f"p_{name}" for name in self.classes]].to_numpy(float)
        self._add(classification_metrics(truth, scores, self.classes, data.groups))
        if are_shares(scores):
            self._figures["calibration_error"] = calibration_error(truth, scores)
        lesions = pd.DataFrame(scores).assign(group=data.groups).groupby([data.lesions, truth])
        if lesions.ngroups < len(truth):
            merged = lesions.mean()
            found = classification_metrics(
                merged.index.get_level_values(1).to_numpy(),
                merged.to_numpy()[:, :-1],
                self.classes,
                lesions["group"].first().to_numpy(),
            )
            self._figures["per_lesion"] = {
                k: found[k] for k in ("balanced_accuracy", "macro_auc", "accuracy", "intervals")
            } | {"lesions": lesions.ngroups}
        within = {
            c: {v: r[self.scored] for v, r in parts.items() if r[self.scored].any()}
            for c, parts in divisions.items()
        }
        self._figures["by"] = subgroup_metrics(truth, scores, self.classes, data.groups, within)

    def __repr__(self) -> str:
        return evaluation_text(self.metrics)

    def html(self) -> str:
        from lesionlab.inference.gallery import thumbnail
        from lesionlab.reports.pages import render
        from lesionlab.reports.plots import evaluation_plots

        rows = self.predictions[self.scored].assign(
            true_score=self.scores[np.arange(len(self.truth)), self.truth]
        )
        worst = (
            rows[top_class(self.scores) != self.truth].nsmallest(_WORST_SHOWN, "true_score")
            if len(rows)
            else rows
        )
        outlines = (
            self.predictions.dropna(subset="jaccard").nsmallest(_WORST_SHOWN // 2, "jaccard")
            if "jaccard" in self.metrics
            else rows[:0]
        )
        errors, poor = (
            [row | {"picture": thumbnail(row["image"])} for row in table.to_dict("records")]
            for table in (worst, outlines)
        )
        plots = (
            evaluation_plots(
                self.truth, self.scores, self.classes, "calibration_error" in self.metrics
            )
            if len(rows)
            else {}
        )
        return render(
            "evaluation.html",
            name=self.name,
            metrics=self.metrics,
            plots=plots,
            errors=errors,
            poor=poor,
        )

    def _repr_html_(self) -> str:
        from lesionlab.reports.pages import in_frame

        return in_frame(self.html())

    def save(self, out: AnyPath) -> None:
        """Write `metrics.json`, `predictions.csv` and `report.html`."""
        cells = self.predictions.astype(object).where(self.predictions.notna(), None)
        names = list(cells.columns)
        with evaluation_outputs(out, self._data).writing():
            write_csv(
                Path(out) / "predictions.csv",
                names,
                (dict(zip(names, row, strict=True)) for row in cells.itertuples(index=False)),
            )
            write_json(Path(out) / "metrics.json", self.metrics)
            write_text(Path(out) / "report.html", self.html())


def evaluation_outputs(
    out: AnyPath, data: Dataset, inputs: Sequence[AnyPath | None] = ()
) -> Outputs:
    files = [Path(out) / name for name in ("predictions.csv", "metrics.json", "report.html")]
    return Outputs("evaluate", files, folders_of(data.table["path"]), inputs=inputs)


def are_shares(scores: Array) -> bool:
    return bool((scores >= 0).all()) and np.allclose(scores.sum(axis=1), 1, atol=0.01)


def check_by(data: Dataset, by: str | Sequence[str]) -> list[str]:
    by = [by] if isinstance(by, str) else by
    found = [find_column(data.table, [name]) for name in by]
    if None in found:
        offered = [
            c
            for c in data.table.columns
            if not c.endswith("(as given)") and c not in ("path", "mask")
        ]
        raise LesionlabError(
            f"--by {by[found.index(None)]} is no column; choose from {some(offered, 40)}."
        )
    return list(filter(None, found))


def _merge(into: dict[str, Any], figures: dict[str, Any]) -> None:
    into |= figures | {"intervals": into.get("intervals", {}) | figures["intervals"]}


def _table(data: Dataset, outcomes: Sequence[Outcome], classes: list[str]) -> pd.DataFrame:
    table = pd.DataFrame(
        {"image": data.table["path"], "label": data.table["label"], "group": data.groups}
    )
    for column in ("status", "reason"):
        table[column] = [getattr(outcome, column) for outcome in outcomes]
    if classes:
        scores = np.array(
            [o.scores if len(o.scores) else [np.nan] * len(classes) for o in outcomes]
        )
        table["prediction"] = np.where(
            np.isnan(scores[:, 0]), "", np.array([*classes, "tie"])[top_class(scores)]
        )
        table["flag"] = [outcome.flag for outcome in outcomes]
        table[[f"p_{name}" for name in classes]] = scores
    if any(outcome.image_type for outcome in outcomes):
        table["image_type"] = [outcome.image_type for outcome in outcomes]
    return table.join(pd.DataFrame([outcome.outline for outcome in outcomes]))


def _refusals(data: Dataset, table: pd.DataFrame) -> dict[str, Any]:
    refused = (table["status"] == "unsuitable").to_numpy()
    divisions = {"class": "label", "skin_type": find_column(data.table, SKIN_TYPE_COLUMNS)}
    return {"count": int(refused.sum()), "reasons": dict(Counter(table["reason"][refused]))} | {
        f"by_{title}": {
            v: {"refused": int(refused[rows].sum()), "images": int(rows.sum())}
            for v, rows in strata(data.table[column]).items()
        }
        for title, column in divisions.items()
        if column
    }
