"""The flow diagram, the confusion matrix, and intervals side by side."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

from lesionlab.core.figures import Stage
from lesionlab.reports.figure_files import COLOURS, short
from lesionlab.reports.summary import counted

_LINE, _PAD, _GAP = 0.16, 0.08, 0.14  # inches
_BOX_WIDTH, _BOX_LETTERS = 2.9, 44
_LETTER = 0.075  # the width of one, in inches
_MOST_NUMBERED = 20  # classes


class Estimate(NamedTuple):
    value: float | None
    interval: Sequence[float] | None


def flow_diagram(stages: Sequence[Stage]) -> Figure:
    """Stages down the left, and what left the study between them on the right."""
    figure = Figure()
    plot = figure.add_axes((0, 0, 1, 1), frame_on=False, xticks=[], yticks=[])
    middle, right, top = _PAD + _BOX_WIDTH / 2, _PAD + _BOX_WIDTH / 2 + 0.5, _PAD

    def box(left: float, top: float, title: str, details: Sequence[str]) -> float:
        lines = [
            part
            for line in details
            for part in textwrap.wrap(short(line, 200), _BOX_LETTERS, subsequent_indent="   ")
        ]
        height = (1 + len(lines)) * _LINE + 2 * _PAD
        plot.add_patch(Rectangle((left, top), _BOX_WIDTH, height, fill=False, linewidth=0.8))
        for n, line in enumerate([title, *lines]):
            style = {"size": 8} if n else {"weight": "bold"}
            plot.text(left + _PAD, top + _PAD + (n + 0.5) * _LINE, line, style, va="center")
        return top + height

    def arrow(start: tuple[float, float], end: tuple[float, float]) -> None:
        style = {"arrowstyle": "-|>", "color": "black", "lw": 0.8, "shrinkA": 0, "shrinkB": 0}
        plot.annotate("", end, start, arrowprops=style)

    for stage in stages:
        top = bottom = box(_PAD, top, f"{stage['images']:,} {stage['stage']}", stage["details"])
        if reasons := stage["left_out"]:
            lines = [counted(count, reason) for reason, count in reasons.items()]
            top = _GAP + box(
                right, bottom + _GAP, f"{sum(reasons.values()):,} {stage['left_as']}", lines
            )
            arrow((middle, bottom), (middle, top))
            arrow((middle, (bottom + top) / 2), (right, (bottom + top) / 2))
    width, height = right + _BOX_WIDTH + _PAD, top + 2 * _LINE
    plot.set(xlim=(0, width), ylim=(height, 0))
    figure.set_size_inches(width, height)
    return figure


def confusion_chart(counts: Sequence[Sequence[int]], classes: Sequence[str]) -> Figure:
    """Shaded by the share of each true class. A further column holds the ties."""
    matrix, names = np.array(counts), [short(name, 22) for name in classes]
    shares = matrix / matrix.sum(axis=1, keepdims=True).clip(1)
    side, margin = max(2.6, min(0.36 * len(names), 12)), 0.45 + _LETTER * max(3, *map(len, names))
    figure = Figure((size := side + margin + 0.1, size))
    plot = figure.add_axes((margin / size, margin / size, side / size, side / size))
    plot.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1)
    plot.set(xlabel="top class", ylabel="true class", ylim=(len(names), 0), frame_on=False)
    across = [*names, "tie"][: matrix.shape[1]]
    plot.set_xticks(np.arange(len(across)) + 0.5, across, rotation=90)
    plot.set_yticks(np.arange(len(names)) + 0.5, names)
    plot.tick_params(length=0, labelsize=min(9, 60 * side / len(names)))
    for (row, column), count in np.ndenumerate(matrix) if len(names) <= _MOST_NUMBERED else ():
        colour = "white" if shares[row, column] > 0.55 else "black"
        plot.text(column + 0.5, row + 0.5, count, ha="center", va="center", color=colour, size=7)
    return figure


def forest(
    rows: Sequence[tuple[str, Sequence[Estimate]]], panels: Mapping[str, float | None]
) -> Figure:
    """A panel for each title, with a line at its value. A row without estimates is a heading."""
    names = [short(name, 56) for name, _ in rows]
    margin, each = 0.3 + _LETTER * max(map(len, names)), max(1.5, 5 / max(2, len(panels)))
    width, height = margin + each * len(panels), 0.7 + 0.22 * len(rows)
    figure = Figure((width, height))
    for n, (title, line) in enumerate(panels.items()):
        plot: Any = figure.add_axes(
            ((margin + n * each) / width, 0.55 / height, (each - 0.3) / width, 1 - 0.65 / height),
            xlabel=title,
            yticks=[],
            ylim=(len(rows) - 0.5, -0.5),
        )
        plot.spines["left"].set_visible(False)
        plot.locator_params(axis="x", nbins=3 if len(panels) > 2 else 5)
        plot.tick_params(labelsize=8)
        if line is not None:
            plot.axvline(line, color="#999", linewidth=0.8)
        for row, (name, estimates) in enumerate(rows):
            if n == 0:
                place, weight = plot.get_yaxis_transform(), "normal" if estimates else "bold"
                left = (0.05 + 0.1 * bool(estimates) - margin) / (each - 0.3)
                plot.text(left, row, short(name, 56), transform=place, va="center", weight=weight)
            if estimates and (found := estimates[n]).value is not None:
                if found.interval:
                    plot.plot(found.interval, [row, row], color=COLOURS[1], linewidth=1.3)
                face = COLOURS[1] if found.interval else "white"
                plot.plot(found.value, row, "o", color=COLOURS[1], mfc=face, ms=4, clip_on=False)
    return figure
