"""The ranked table of a comparison."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NotRequired, TypedDict, cast

import numpy as np

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.figures import Intervals
from lesionlab.core.files import AnyPath, check_writable, write_csv, write_json, write_text
from lesionlab.core.outputs import Outputs
from lesionlab.core.text import columns, figure, printable
from lesionlab.core.types import Array
from lesionlab.evaluation.compare.baseline import (
    TESTED,
    AgainstBaseline,
    against_baseline,
    class_differences,
)
from lesionlab.evaluation.compare.charts import CHARTS, comparison_charts
from lesionlab.evaluation.compare.entries import Entry
from lesionlab.evaluation.outcomes import write_table
from lesionlab.evaluation.report import Evaluation
from lesionlab.metrics.classification import class_statistic
from lesionlab.reports.figure_files import Chart, figure_files
from lesionlab.reports.summary import p_value

_RANKED = ("balanced_accuracy", "macro_auc", "accuracy", "jaccard", "cancer_auc")
_OVER_FOLDS = ("one_against_rest_accuracy", "balanced_accuracy", "macro_specificity")


class Rank(TypedDict):
    """With folds there are also `fold_mean_<figure>` and `fold_sd_<figure>`."""

    method: str
    balanced_accuracy: float | None
    macro_auc: float | None
    accuracy: float | None
    jaccard: float | None
    cancer_auc: float | None
    images: int
    difference: float | None  # in balanced accuracy, from the best method
    intervals: Intervals
    refused: int
    training_seconds: float | None
    images_per_second: float | None
    against_baseline: NotRequired[AgainstBaseline]


class Comparison:
    """`rows` is the table, best first; `evaluations` has each method's full Evaluation by name."""

    def __init__(
        self,
        entries: list[Entry],
        evaluations: dict[str, Evaluation],
        failures: dict[str, str],
        baseline: str | None,
        groups: Array,
        folds: Array,
        folders: Sequence[str],
        stems: Mapping[str, str],
    ) -> None:
        if not evaluations:
            raise LesionlabError(
                "No method finished. " + " ".join(f"{n}: {e}" for n, e in failures.items())
            )
        self.evaluations, self.failures, self.baseline = evaluations, failures, baseline
        self._groups, self._fold_of, self._folders, self._stems = groups, folds, folders, stems
        # A reader who skipped images may have skipped the hard ones, and so comes last.
        scored = np.any([found.scored for found in evaluations.values()], axis=0)
        ranked = sorted(
            (e for e in entries if e.name in evaluations),
            key=lambda e: (
                bool((evaluations[e.name].predictions["status"][scored] == "unanswered").any()),
                -(evaluations[e.name].balanced_accuracy or 0),
            ),
        )
        best = evaluations[ranked[0].name]
        self.folds = int(folds.max()) + 1
        self.rows = [cast(Rank, self._row(entry, best, groups, folds)) for entry in ranked]
        self.notes = _notes(evaluations)
        self._differences: dict[str, AgainstBaseline] = {}
        if baseline in evaluations:
            in_order = {entry.name: evaluations[entry.name] for entry in ranked}
            self._differences, notes = against_baseline(in_order, baseline, groups)
            self.notes += notes
        elif baseline is not None:
            self.notes.append("The baseline failed, so no method is tested against it.")
        for row in self.rows:
            if row["method"] in self._differences:
                row["against_baseline"] = self._differences[row["method"]]
        self.images = int(
            np.any([e.predictions["prediction"] != "" for e in evaluations.values()], axis=0).sum()
        )
        self.unreadable = max(found.unreadable for found in evaluations.values())
        self.leaky = any(found.flattered for found in evaluations.values())

    def _row(self, entry: Entry, best: Evaluation, groups: Array, folds: Array) -> dict[str, Any]:
        found = self.evaluations[entry.name]
        test = class_differences(found, best, groups).get("balanced_accuracy")
        gap, span = (test["difference"], test["interval"]) if test else (None, None)
        row = {"method": entry.name} | {name: getattr(found, name) for name in _RANKED}
        row |= {"images": found.images, "difference": gap}
        row["intervals"] = {name: found.intervals.get(name) for name in _RANKED} | (
            {} if found is best else {"difference": span}
        )
        row |= {
            "refused": found.refusals["count"],
            "training_seconds": entry.training_seconds,
            "images_per_second": entry.images_per_second,
        }
        if self.folds > 1 and found.scored.any():
            parts = [folds[found.scored] == fold for fold in np.unique(folds[found.scored])]
            figures = [
                class_statistic(found.truth[p], found.scores[p], auc=False)(np.ones((1, p.sum())))
                for p in parts
            ]
            for name in _OVER_FOLDS:
                values = np.nan_to_num([f[name][0] for f in figures])
                row[f"fold_mean_{name}"], row[f"fold_sd_{name}"] = (
                    float(values.mean()),
                    float(values.std(ddof=1)) if len(values) > 1 else 0.0,
                )
        return row

    def cells(self) -> list[list[str]]:
        """The ranking as text, without the columns that no method fills."""

        def rounded(value: float | None) -> str:
            return "-" if value is None else f"{value:,.0f}" if value >= 10 else f"{value:.1f}"

        rows = self.rows
        table = {
            "Method": [row["method"] for row in rows],
            "Balanced accuracy": [figure(row, "balanced_accuracy") for row in rows],
            "Against the best": ["best", *(figure(row, "difference") for row in rows[1:])],
            "Macro AUC": [figure(row, "macro_auc") for row in rows],
            "Cancer AUC": [figure(row, "cancer_auc") for row in rows],
            "Refused": [str(row["refused"]) for row in rows],
            "Training (s)": [rounded(row["training_seconds"]) for row in rows],
            "Images/s": [rounded(row["images_per_second"]) for row in rows],
            "Jaccard": [figure(row, "jaccard") for row in rows],
        }
        if len({row["images"] for row in rows}) > 1:
            table["Images"] = [f"{row['images']:,}" for row in rows]
        filled = [
            [title, *cells]
            for title, cells in table.items()
            if set(cells) != {"-"} or title == "Balanced accuracy"
        ]
        return [list(line) for line in zip(*filled, strict=True)]

    def baseline_cells(self) -> list[list[str]]:
        """The paired tests as text, a line for each; empty without a baseline."""
        lines = [
            [
                method,
                f"{found['images']:,}",
                TESTED[name],
                figure(test | {"intervals": {"difference": test["interval"]}}, "difference"),
                p_value(test["p"]),
                p_value(test.get("p_holm")),
            ]
            for method, found in self._differences.items()
            for name, test in _tests(found)
        ]
        titles = ["Method", "Images", "Figure", "Difference", "p", "Corrected p"]
        return [titles, *lines] if lines else []

    def __repr__(self) -> str:
        blocks = [f"{self.images:,} held-out images, with 95% intervals", columns(self.cells())]
        if tests := self.baseline_cells():
            blocks += ["", f"Paired differences from {printable(self.baseline)}", columns(tests)]
        failures = [f"{name} failed: {error}" for name, error in self.failures.items()]
        return "\n".join([*blocks, *map(printable, [*failures, *self.notes])])

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        ranked = {row["method"]: self.evaluations[row["method"]] for row in self.rows}
        return comparison_charts(ranked, self.baseline, self._differences, self._groups)

    def html(self) -> str:
        from lesionlab.reports.pages import render

        return render("comparison.html", comparison=self, charts=self._charts)

    def _repr_html_(self) -> str:
        from lesionlab.reports.pages import in_frame

        return in_frame(self.html())

    def _flat(self, row: Mapping[str, Any]) -> dict[str, Any]:
        """A row of `comparison.csv`."""

        def ends(name: str, span: Sequence[float] | None) -> dict[str, Any]:
            return dict(zip((f"{name}_low", f"{name}_high"), span or (None, None), strict=True))

        flat = {k: value for k, value in row.items() if k not in ("intervals", "against_baseline")}
        for name in (*_RANKED, "difference"):
            flat |= ends(name, row["intervals"].get(name))
        flat["leaky"] = self.evaluations[row["method"]].flattered
        for name, test in _tests(paired := row.get("against_baseline", {})):
            flat |= {"baseline": self.baseline, "paired_images": paired["images"]}
            flat[f"{name}_difference"] = test["difference"]
            flat |= ends(f"{name}_difference", test["interval"])
            flat |= {f"{name}_p": test["p"], f"{name}_p_holm": test.get("p_holm")}
        return flat

    def save(self, out: AnyPath) -> None:
        """Write `comparison.csv`, `comparison.json`, `predictions/`, `figures/` and the report."""
        folder, flat = Path(out), list(map(self._flat, self.rows))
        failed = [{"method": name, "error": error} for name, error in self.failures.items()]
        metrics = {name: found.metrics for name, found in self.evaluations.items()}
        stems = {name: stem for name, stem in self._stems.items() if name in self.evaluations}
        with comparison_outputs(out, self._folders, stems, charts=self._charts).writing():
            names = dict.fromkeys(name for row in flat for name in row)
            write_csv(folder / "comparison.csv", [*names, "error"], flat + failed)
            write_json(
                folder / "comparison.json",
                {
                    "ranking": self.rows,
                    "baseline": self.baseline,
                    "failures": self.failures,
                    "metrics": metrics,
                },
            )
            for name, stem in stems.items():
                table = self.evaluations[name].predictions
                table = table.assign(fold=self._fold_of + 1) if self.folds > 1 else table
                write_table(folder / "predictions" / f"{stem}.csv", table)
            for name, chart in self._charts.items():
                chart.save(folder, name)
            write_text(folder / "report.html", self.html())


def _notes(evaluations: Mapping[str, Evaluation]) -> list[str]:
    """Each once, and with its methods unless it holds for all or names them itself."""
    owners: dict[str, list[str]] = {}
    for name, found in evaluations.items():
        for note in found.notes:
            owners.setdefault(note, []).append(name)
    return [
        note if len(names) == len(evaluations) or names[0] in note else f"{note} ({some(names)})"
        for note, names in owners.items()
    ]


def _tests(paired: Mapping[str, Any]) -> list[tuple[str, dict[str, Any]]]:
    return [(name, paired[name]) for name in TESTED if name in paired]


def comparison_outputs(
    out: AnyPath,
    folders: Sequence[str],
    stems: Mapping[str, str],
    inputs: Sequence[Path] = (),
    charts: Iterable[str] = CHARTS,
) -> Outputs:
    check_writable(folder := Path(out), folder=True)
    files = [folder / name for name in ("comparison.csv", "comparison.json", "report.html")]
    files += [folder / "predictions" / f"{stem}.csv" for stem in stems.values()]
    drawn = figure_files(folder, charts)
    obsolete = set(figure_files(folder, CHARTS)) - set(drawn)
    return Outputs("compare", [*files, *drawn], folders, inputs=inputs, obsolete=obsolete)
