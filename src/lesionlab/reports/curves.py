"""ROC, precision-recall, reliability and decision curves."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import precision_recall_curve, roc_auc_score, roc_curve

from lesionlab.core.figures import CancerFigures
from lesionlab.core.types import Array
from lesionlab.metrics.classification import reliability
from lesionlab.reports.figure_files import COLOURS, short

_MOST_POINTS = 1000
_MOST_NAMED = 42  # as many as the colours and dashes tell apart, twice
_LINE_INCHES = 0.17
_GREY = "#999"


@dataclass(frozen=True)
class Point:
    """A reader or a flag on the ROC curve. `figures` has sensitivity, specificity and intervals."""

    name: str
    figures: Mapping[str, Any]
    hollow: bool = False


def cancer_roc(curves: Mapping[str, tuple[Array, Array]], points: Sequence[Point]) -> Figure:
    """Each curve is whether the images are cancers, and their scores."""
    plot = _square("1 - specificity", "sensitivity", entries=len(curves) + len(points))
    plot.plot([0, 1], [0, 1], color=_GREY, linewidth=0.6)
    for (name, (cancer, concern)), style in zip(curves.items(), _styles(), strict=False):
        area = f"AUC {roc_auc_score(cancer, concern):.3f}"
        alarms, caught, _ = roc_curve(cancer, concern)
        _line(plot, alarms, caught, f"{short(name, 42)}, {area}", style)
    for point, marker in zip(points, itertools.cycle("osD^vP<>X*")):
        x, y = 1 - point.figures["specificity"], point.figures["sensitivity"]
        if span := point.figures["intervals"]["specificity"]:
            plot.plot(1 - np.array(span), [y, y], color="k", linewidth=0.6, alpha=0.5)
        if span := point.figures["intervals"]["sensitivity"]:
            plot.plot([x, x], span, color="k", linewidth=0.6, alpha=0.5)
        face, label = "white" if point.hollow else "black", f" {short(point.name, 52)}"
        plot.plot(x, y, marker, color="k", mfc=face, ms=5, clip_on=False, label=label, zorder=3)
    return _with_legend(plot, len(curves) + len(points), columns=1)


def class_curves(truth: Array, scores: Array, classes: Sequence[str], *, roc: bool) -> Figure:
    """Each class against the rest: ROC curves, or else precision over recall."""
    present = np.unique(truth)
    labels = ("1 - specificity", "sensitivity") if roc else ("recall (sensitivity)", "precision")
    columns = 4 if max(len(classes[n]) for n in present) <= 6 else 2
    plot = _square(*labels, entries=len(present), columns=columns)
    for n, style in zip(present, _styles(), strict=False):
        x, y = (
            roc_curve(truth == n, scores[:, n])[:2]
            if roc
            else precision_recall_curve(truth == n, scores[:, n])[1::-1]
        )
        _line(plot, x, y, short(classes[n], 22), style)
    return _with_legend(plot, len(present), columns)


def reliability_curve(truth: Array, scores: Array) -> Figure:
    plot = _square("top score", "share that is right")
    mass, confidence, accuracy = reliability(truth, scores)
    plot.plot([0, 1], [0, 1], color=_GREY, linewidth=0.6)
    plot.plot(confidence, accuracy, color=COLOURS[1], linewidth=1)
    plot.scatter(confidence, accuracy, 12 + 300 * mass, color=COLOURS[1], clip_on=False)
    return plot.figure


def decision_curves(figures: CancerFigures) -> Figure:
    curve, prevalence = figures["decision_curve"], figures["prevalence"]
    across = f"risk threshold, at a prevalence of {100 * prevalence:.3g}%"
    plot = _square(across, "net benefit", entries=4, columns=2)
    risks = curve["thresholds"]
    plot.plot(risks, curve["net_benefit"], color=COLOURS[0], label="act on the scores", zorder=3)
    if "flag" in curve:
        plot.plot(risks, curve["flag"], "--", color=COLOURS[1], label="act on the flag")
    plot.plot(risks, curve["treat_all"], color=_GREY, linewidth=1, label="act on all")
    plot.axhline(0, color="black", linewidth=0.8, label="act on none")
    # Far above the prevalence, every curve lies at or below zero.
    plot.set(
        xlim=(0, np.clip(8 * prevalence, 0.05, 1)), ylim=(-0.15 * prevalence, 1.05 * prevalence)
    )
    plot.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    return _with_legend(plot, 4, columns=2)


def _styles() -> Iterator[tuple[str, str]]:
    return itertools.cycle(itertools.product(("-", "--", ":"), COLOURS))


def _line(plot: Any, x: Array, y: Array, name: str, style: tuple[str, str]) -> None:
    kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
    # Matplotlib leaves out of the legend a name that starts with an underscore.
    plot.plot(x[kept], y[kept], style[0], color=style[1], linewidth=1.3, label=f" {name}")


def _square(across: str, up: str, entries: int = 0, columns: int = 1) -> Any:
    """One column of a journal wide, with room for a legend below."""
    below = -(-entries // columns) * _LINE_INCHES if entries <= _MOST_NAMED else 0
    figure = Figure((3.6, height := 3.45 + below))
    return figure.add_axes(
        (0.18, (0.55 + below) / height, 0.77, 2.8 / height),
        xlim=(-0.01, 1.01),
        ylim=(-0.01, 1.01),
        xlabel=across,
        ylabel=up,
    )


def _with_legend(plot: Any, entries: int, columns: int) -> Figure:
    if entries <= _MOST_NAMED:
        plot.figure.legend(
            loc="lower center", ncols=columns, borderaxespad=0.1, columnspacing=1, handletextpad=0.3
        )
    return plot.figure
