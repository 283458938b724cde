"""An evaluation's result, and the files that it is written as."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np

from lesionlab.core.figures import (
    CancerFigures,
    ClassFigures,
    FlagFigures,
    Intervals,
    LesionFigures,
    Metrics,
    PossibleFigures,
    Refusals,
    Stage,
    SubgroupFigures,
)
from lesionlab.core.files import AnyPath, folders_of, write_json, write_text
from lesionlab.core.outputs import Outputs
from lesionlab.core.traits import columns_for
from lesionlab.datasets.dataset import Dataset
from lesionlab.evaluation.outcomes import Run, write_table
from lesionlab.evaluation.scoring import Scoring
from lesionlab.evaluation.study.charts import evaluation_charts
from lesionlab.evaluation.study.cohort import Cohort
from lesionlab.evaluation.study.flow import flow_of
from lesionlab.evaluation.study.methods import methods_text
from lesionlab.evaluation.study.tripod import tripod_items
from lesionlab.metrics.classification import top_class
from lesionlab.reports.figure_files import Chart, figure_files
from lesionlab.reports.summary import evaluation_text

_WORST_SHOWN = 12
_FILES = ("predictions.csv", "metrics.json", "report.html", "cohort.csv", "methods.md")
_CHARTS = (
    *("flow", "cancer_roc", "decision_curve", "subgroups"),
    *("confusion_matrix", "class_roc", "precision_recall", "reliability"),
)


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
    flow: list[Stage]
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
    cancer: CancerFigures | None = None
    possible: PossibleFigures | None = None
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
        run: Run,
        *,
        whole: Dataset | None = None,
        by: Sequence[str] = (),
        prevalence: float | None = None,
    ) -> None:
        self.name, self.classes = run.name, list(run.classes)
        self._data, self._whole, self._run = data, data if whole is None else whole, run
        self.flattered = data.leaky or bool(run.leaks)
        self._scoring = scoring = Scoring(data, run, by, prevalence)
        self.predictions, self.question = scoring.table, scoring.question
        self.scored, self.truth, self.scores = scoring.scored, scoring.truth, scoring.scores
        figures = scoring.figures | {"flow": flow_of(self._whole, data, scoring)}
        self.metrics = cast(Metrics, figures)
        for key, value in figures.items():
            setattr(self, key, value)

    def __repr__(self) -> str:
        return evaluation_text(self.metrics)

    @cached_property
    def _cohort(self) -> Cohort:
        inputs = [c for name in self._run.inputs for c in columns_for(name, self._whole.table)[:1]]
        return Cohort(self._whole, [*(self.by or ()), *inputs])

    @cached_property
    def _charts(self) -> dict[str, Chart]:
        return evaluation_charts(self.metrics, self._scoring, flattered=self.flattered)

    def _pictured(self) -> dict[str, list[dict[str, Any]]]:
        """The worst errors and the poorest outlines."""
        from lesionlab.inference.gallery import thumbnail

        rows = self.predictions[self.scored].assign(
            true_score=self.scores[np.arange(len(self.truth)), self.truth]
        )
        tables = {"errors": rows, "poor": rows[:0]}
        if len(rows):
            wrong = rows[top_class(self.scores) != self.truth]
            tables["errors"] = wrong.nsmallest(_WORST_SHOWN, "true_score")
        if "jaccard" in self.metrics:
            outlined = self.predictions.dropna(subset="jaccard")
            tables["poor"] = outlined.nsmallest(_WORST_SHOWN // 2, "jaccard")
        return {
            name: [row | {"picture": thumbnail(row["image"])} for row in table.to_dict("records")]
            for name, table in tables.items()
        }

    def html(self) -> str:
        from lesionlab.reports.pages import render

        return render(
            "evaluation.html",
            name=self.name,
            metrics=self.metrics,
            equal_priors=self._run.equal_priors,
            charts=self._charts,
            cohort=self._cohort,
            tripod=tripod_items(self.metrics, self._run, self._cohort),
            **self._pictured(),
        )

    def _repr_html_(self) -> str:
        from lesionlab.reports.pages import in_frame

        return in_frame(self.html())

    def save(self, out: AnyPath) -> None:
        """Write the figures, the tables, `figures/`, `methods.md` and `report.html`."""
        folder = Path(out)
        with evaluation_outputs(out, self._data, charts=self._charts).writing():
            write_table(folder / "predictions.csv", self.predictions)
            write_json(folder / "metrics.json", self.metrics)
            self._cohort.save(folder / "cohort.csv")
            write_text(folder / "methods.md", methods_text(self.metrics, self._run, self._whole))
            for name, chart in self._charts.items():
                chart.save(folder, name)
            write_text(folder / "report.html", self.html())


def evaluation_outputs(
    out: AnyPath,
    data: Dataset,
    inputs: Sequence[AnyPath | None] = (),
    charts: Iterable[str] = _CHARTS,
) -> Outputs:
    drawn = figure_files(Path(out), charts)
    return Outputs(
        "evaluate",
        [*(Path(out) / name for name in _FILES), *drawn],
        folders_of(data.table["path"]),
        inputs=inputs,
        obsolete=set(figure_files(Path(out), _CHARTS)) - set(drawn),
    )
