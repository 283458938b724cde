"""The figures of a comparison."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from lesionlab.core.types import Array
from lesionlab.evaluation.cancer import CancerQuestion
from lesionlab.evaluation.compare.baseline import TESTED, AgainstBaseline
from lesionlab.evaluation.report import Evaluation
from lesionlab.metrics.flagging import flag_against_rest
from lesionlab.reports.curves import Point, cancer_roc
from lesionlab.reports.diagrams import Estimate, forest
from lesionlab.reports.figure_files import Chart

CHARTS = ("cancer_roc", "cancer_roc_shared", "differences")
_MOST_CURVES = 7


def comparison_charts(
    evaluations: Mapping[str, Evaluation],
    baseline: str | None,
    differences: Mapping[str, AgainstBaseline],
    groups: Array,
) -> dict[str, Chart]:
    """By the name of their files. `evaluations` are in the order of their rank."""
    charts, leaky = {}, any(found.flattered for found in evaluations.values())
    asked = {n: e.question for n, e in evaluations.items() if e.question and e.cancer}
    scoring = [name for name, question in asked.items() if question.concern is not None]
    drawn = sorted(scoring, key=lambda name: name != baseline)[:_MOST_CURVES]
    shown = {n: q for n, q in asked.items() if n in drawn or q.concern is None}
    if shown:
        known = [question.known for question in shown.values()]
        every, shared = np.any(known, axis=0), np.all(known, axis=0)
        title = "Cancer against benign" + f", {len(drawn)} of the methods" * (
            len(drawn) < len(scoring)
        )
        charts["cancer_roc"] = Chart(title, partial(_roc, shown, every, groups), leaky)
        # A point is no match for a curve of other images.
        partly_read = any(q.concern is None and (q.known != every).any() for q in shown.values())
        if partly_read and all(len(set(q.cancer[shared])) == 2 for q in shown.values()):
            title = f"The same, on the {shared.sum():,} images that every reader answered"
            charts["cancer_roc_shared"] = Chart(title, partial(_roc, shown, shared, groups), leaky)
    if any(len(found) > 1 for found in differences.values()):
        charts["differences"] = Chart(
            f"Differences from {baseline}", partial(_differences, differences), leaky
        )
    return charts


def _roc(questions: Mapping[str, CancerQuestion], rows: Array, groups: Array) -> Figure:
    curves, points = {}, []
    for name, question in questions.items():
        own = rows & question.known
        if question.concern is not None:
            curves[name] = question.cancer[own], question.concern[own]
            continue
        rates = flag_against_rest(question.called, question.cancer, groups, own)
        partial_view = bool(own.sum() < rows.sum())
        points.append(Point(name + f" ({own.sum():,} images)" * partial_view, rates, partial_view))
    return cancer_roc(curves, points)


def _differences(differences: Mapping[str, Mapping[str, Any]]) -> Figure:
    names = [name for name in TESTED if any(name in found for found in differences.values())]
    absent = {"difference": None, "interval": None}
    rows = [
        (
            method,
            [
                Estimate(t["difference"], t["interval"])
                for t in (found.get(n, absent) for n in names)
            ],
        )
        for method, found in differences.items()
    ]
    return forest(rows, {f"difference in\n{TESTED[name]}": 0 for name in names})
