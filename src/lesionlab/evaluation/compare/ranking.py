"""The ranked table of a comparison."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict, cast

import numpy as np

from lesionlab.core.errors import LesionlabError
from lesionlab.core.figures import Intervals
from lesionlab.core.files import AnyPath, check_writable, write_csv, write_json, write_text
from lesionlab.core.outputs import Outputs
from lesionlab.core.text import columns, figure
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.evaluation.report import Evaluation
from lesionlab.metrics.bootstrap import estimate
from lesionlab.metrics.classification import balanced_support, class_statistic

_RANKED = ("balanced_accuracy", "macro_auc", "accuracy", "jaccard")
_OVER_FOLDS = ("one_against_rest_accuracy", "balanced_accuracy", "macro_specificity")
_TITLES = (
    "Method",
    "Balanced accuracy",
    "Against the best",
    "Macro AUC",
    "Refused",
    "Training (s)",
    "Images/s",
)


@dataclass(frozen=True)
class Entry:
    name: str
    evaluation: Evaluation | None = None
    training_seconds: float | None = None
    images_per_second: float | None = None
    error: str = ""


class Rank(TypedDict):
    """With folds there are also `fold_mean_<figure>` and `fold_sd_<figure>`."""

    method: str
    balanced_accuracy: float | None
    macro_auc: float | None
    accuracy: float | None
    jaccard: float | None
    difference: float | None  # in balanced accuracy, from the best method
    intervals: Intervals
    refused: int
    training_seconds: float | None
    images_per_second: float | None


class Comparison:
    """`rows` is the table, best first; `evaluations` has each method's full Evaluation by name."""

    def __init__(
        self, entries: list[Entry], data: Dataset, folds: Array, folders: Sequence[str]
    ) -> None:
        self._folders = folders
        self.evaluations = {
            e.name: e.evaluation for e in entries if e.evaluation and len(e.evaluation.truth)
        }
        self.failures = {
            e.name: e.error or "The images have no labels."
            for e in entries
            if e.name not in self.evaluations
        }
        if not self.evaluations:
            raise LesionlabError(
                "No method finished. " + " ".join(f"{n}: {e}" for n, e in self.failures.items())
            )
        ranked = sorted(
            (e for e in entries if e.name in self.evaluations),
            key=lambda e: -(self.evaluations[e.name].balanced_accuracy or 0),
        )
        best = self.evaluations[ranked[0].name]
        self.folds = int(folds.max()) + 1
        self.rows = [cast(Rank, self._row(entry, best, data.groups, folds)) for entry in ranked]
        self.notes = list(
            dict.fromkeys(note for found in self.evaluations.values() for note in found.notes)
        )
        self.images, self.unreadable = best.images, best.unreadable
        self._flattered = {name: found.flattered for name, found in self.evaluations.items()}
        self.leaky = any(self._flattered.values())

    def _row(self, entry: Entry, best: Evaluation, groups: Array, folds: Array) -> dict[str, Any]:
        found = self.evaluations[entry.name]
        both = found.scored & best.scored
        ours, theirs = (
            class_statistic(e.truth[both[e.scored]], e.scores[both[e.scored]], auc=False)
            for e in (found, best)
        )
        gap, span = estimate(
            lambda w: {"difference": ours(w)["balanced_accuracy"] - theirs(w)["balanced_accuracy"]},
            groups[both],
            {"difference": balanced_support(found.truth, groups[found.scored])},
        )
        row = {"method": entry.name} | {name: getattr(found, name) for name in _RANKED} | gap
        row["intervals"] = {name: found.intervals.get(name) for name in _RANKED} | (
            {} if found is best else span
        )
        row |= {
            "refused": found.refusals["count"],
            "training_seconds": entry.training_seconds,
            "images_per_second": entry.images_per_second,
        }
        if self.folds > 1:
            parts = [folds[found.scored] == fold for fold in np.unique(folds[found.scored])]
            figures = [
                class_statistic(found.truth[p], found.scores[p], auc=False)(np.ones((1, p.sum())))
                for p in parts
            ]
            for name in _OVER_FOLDS:
                values = np.nan_to_num([f[name][0] for f in figures])
                row[f"fold_mean_{name}"], row[f"fold_sd_{name}"] = (
                    float(values.mean()),
                    float(values.std(ddof=1)),
                )
        return row

    def cells(self) -> list[list[str]]:
        def rounded(value: float | None) -> str:
            return "-" if value is None else f"{value:,.0f}" if value >= 10 else f"{value:.1f}"

        outlined = any(row["jaccard"] is not None for row in self.rows)
        return [[*_TITLES, *["Jaccard"] * outlined]] + [
            [
                row["method"],
                figure(row, "balanced_accuracy"),
                figure(row, "difference") if n else "best",
                figure(row, "macro_auc"),
                str(row["refused"]),
                rounded(row["training_seconds"]),
                rounded(row["images_per_second"]),
                *[figure(row, "jaccard")] * outlined,
            ]
            for n, row in enumerate(self.rows)
        ]

    def __repr__(self) -> str:
        failures = [f"{name} failed: {error}" for name, error in self.failures.items()]
        return "\n".join(
            [
                f"{self.images:,} held-out images, with 95% intervals",
                columns(self.cells()),
                *failures,
                *self.notes,
            ]
        )

    def html(self) -> str:
        from lesionlab.reports.pages import render

        return render("comparison.html", comparison=self)

    def _repr_html_(self) -> str:
        from lesionlab.reports.pages import in_frame

        return in_frame(self.html())

    def save(self, out: AnyPath) -> None:
        """Write `comparison.csv`, `comparison.json` and `report.html`."""
        flat = [
            {key: value for key, value in row.items() if key != "intervals"}
            | {
                f"{name}_{end}": value
                for name in (*_RANKED, "difference")
                for end, value in zip(
                    ("low", "high"), row["intervals"].get(name) or (None, None), strict=True
                )
            }
            | {"leaky": self._flattered[row["method"]]}
            for row in self.rows
        ]
        failed = [{"method": name, "error": error} for name, error in self.failures.items()]
        metrics = {name: found.metrics for name, found in self.evaluations.items()}
        with comparison_outputs(out, self._folders).writing():
            write_csv(Path(out) / "comparison.csv", [*flat[0], "error"], flat + failed)
            write_json(
                Path(out) / "comparison.json",
                {"ranking": self.rows, "failures": self.failures, "metrics": metrics},
            )
            write_text(Path(out) / "report.html", self.html())


def comparison_outputs(
    out: AnyPath, folders: Sequence[str], inputs: Sequence[Path] = ()
) -> Outputs:
    check_writable(Path(out), folder=True)
    files = [Path(out) / name for name in ("comparison.csv", "comparison.json", "report.html")]
    return Outputs("compare", files, folders, inputs=inputs)
