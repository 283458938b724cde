"""Which figures an evaluation has, and what goes into each."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from lesionlab.core.figures import Metrics
from lesionlab.evaluation.scoring import Scoring
from lesionlab.reports import curves, diagrams
from lesionlab.reports.diagrams import Estimate
from lesionlab.reports.figure_files import Chart

_RATES = ("sensitivity", "specificity")


def evaluation_charts(metrics: Metrics, scoring: Scoring, *, flattered: bool) -> dict[str, Chart]:
    """By the name of their files."""
    charts = {"flow": Chart("Flow of images", lambda: diagrams.flow_diagram(metrics["flow"]))}

    def add(name: str, title: str, draw: Callable[[], Any]) -> None:
        charts[name] = Chart(title, draw, flattered)

    question, truth, scores = scoring.question, scoring.truth, scoring.scores
    if question and "cancer" in metrics:
        known, concern, flag = question.known, question.concern, metrics.get("flag")
        lines = {} if concern is None else {"scores": (question.cancer[known], concern[known])}
        points = []
        if flag and flag["sensitivity"] is not None and flag["specificity"] is not None:
            points = [curves.Point(f"{flag['rule']}, with 95% intervals", flag)]
        add("cancer_roc", "Cancer against benign", lambda: curves.cancer_roc(lines, points))
        if concern is not None:
            add(
                "decision_curve",
                "Decision curve",
                lambda: curves.decision_curves(metrics["cancer"]),
            )
    if question and metrics["by"]:
        add("subgroups", "The flag by subgroup", lambda: _subgroups(metrics))
    if not len(truth):
        return charts
    classes, matrix = scoring.classes, metrics["confusion_matrix"]
    add("confusion_matrix", "Confusion matrix", lambda: diagrams.confusion_chart(matrix, classes))
    if metrics["macro_auc"] is not None and len(np.unique(truth)) > 1:
        add(
            "class_roc", "ROC curves", lambda: curves.class_curves(truth, scores, classes, roc=True)
        )
        add(
            "precision_recall",
            "Precision and recall",
            lambda: curves.class_curves(truth, scores, classes, roc=False),
        )
    if "calibration_error" in metrics:
        title = "Reliability, classes weighted equally"
        add("reliability", title, lambda: curves.reliability_curve(truth, scores))
    return charts


def _subgroups(metrics: Mapping[str, Any]) -> Any:
    rows: list[tuple[str, list[Estimate]]] = []
    for column, parts in metrics["by"].items():
        rows.append((column, []))
        for value, part in parts.items():
            flag = part["flag"]
            name = f"{value} ({flag['cancers']:,} cancers, {flag['benign']:,} benign)"
            rows.append((name, [Estimate(flag[n], flag["intervals"][n]) for n in _RATES]))
    return diagrams.forest(rows, {name: metrics["flag"][name] for name in _RATES})
