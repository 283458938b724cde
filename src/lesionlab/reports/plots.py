"""Matplotlib figures."""

import io
import itertools
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve, roc_curve

from lesionlab.core.classes import FULL_NAMES
from lesionlab.core.text import DISCLAIMER, FLAG_WORDS
from lesionlab.core.types import Array, Image, Size
from lesionlab.images.encode import data_address
from lesionlab.metrics.classification import reliability
from lesionlab.reports.pictures import heat_layer

# Okabe and Ito's palette, which colour-blind readers can tell apart.
_COLOURS = ("#D55E00", "#0072B2", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#000000")
_STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 9,
    "svg.fonttype": "none",
    "svg.hashsalt": "lesionlab",
    "text.parse_math": False,  # class names stay text
}
_MOST_POINTS = 400


@matplotlib.rc_context(_STYLE)
def evaluation_plots(
    truth: Array, scores: Array, classes: Sequence[str], calibrated: bool
) -> dict[str, str]:
    """SVG data addresses by title."""
    axes = {
        "ROC curves": _square("1 - specificity", "sensitivity"),
        "Precision and recall": _square("recall (sensitivity)", "precision"),
    }
    styles = itertools.cycle(itertools.product(("-", "--", ":"), _COLOURS))
    for number, (name, (dashes, colour)) in enumerate(zip(classes, styles, strict=False)):
        if 0 < (actual := truth == number).sum() < len(truth):
            curves = (
                roc_curve(actual, scores[:, number])[:2],
                precision_recall_curve(actual, scores[:, number])[1::-1],
            )
            for plot, (x, y) in zip(axes.values(), curves, strict=True):
                kept = np.unique(np.linspace(0, len(x) - 1, _MOST_POINTS).astype(int))
                plot.plot(x[kept], y[kept], dashes, color=colour, linewidth=1.3, label=f" {name}")
    if axes["ROC curves"].lines:
        axes["ROC curves"].legend(frameon=False, loc="lower right")
    if calibrated:
        plot = axes["Reliability, classes weighted equally"] = _square(
            "top score", "share that is right"
        )
        mass, confidence, accuracy = reliability(truth, scores)
        plot.plot([0, 1], [0, 1], color="#aaa", linewidth=1)
        plot.plot(confidence, accuracy, color=_COLOURS[1], linewidth=1)
        plot.scatter(confidence, accuracy, 12 + 300 * mass, color=_COLOURS[1], clip_on=False)
    return {title: _address(plot.figure) for title, plot in axes.items()}


def _square(across: str, up: str) -> Any:
    figure = Figure((3.6, 3.4))
    return figure.add_axes(
        (0.15, 0.14, 0.81, 0.82), xlim=(-0.01, 1.01), ylim=(-0.01, 1.01), xlabel=across, ylabel=up
    )


def _address(figure: Figure) -> str:
    figure.savefig(
        file := io.BytesIO(),
        format="svg",
        metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")),
    )
    return data_address("image/svg+xml", file.getvalue())


@matplotlib.rc_context(_STYLE)
def result_figure(
    image: Image,
    size: Size,
    outline: Array | None,
    heatmap: Array | None,
    scores: Mapping[str, float],
    reason: str,
    flag: str,
) -> Figure:
    from matplotlib import pyplot

    count = 2 if heatmap is None else 3
    figure, panels = pyplot.subplots(1, count, figsize=(4.2 * count, 3.6), layout="constrained")
    extent = (-0.5, size[1] - 0.5, size[0] - 0.5, -0.5)
    for panel, title in zip(panels[:-1], ("Outline", "Evidence for the top class"), strict=False):
        panel.imshow(image, extent=extent)
        panel.set(title=title, frame_on=False, xticks=[], yticks=[])
    if outline is not None:
        panels[0].fill(*outline.T, fill=False, edgecolor="#00e5ff", linewidth=1.5)
    if heatmap is not None:
        panels[1].imshow(heat_layer(heatmap), extent=extent)
    if scores:
        ranked = sorted(scores, key=scores.__getitem__)
        labels = [
            textwrap.fill(f"{name}: {FULL_NAMES[name]}" if name in FULL_NAMES else name, 30)
            for name in ranked
        ]
        panels[-1].bar_label(
            panels[-1].barh(labels, [scores[n] for n in ranked], color=_COLOURS[1]), fmt=" %.2f"
        )
        panels[-1].set(
            xlim=(0, 1.1), xlabel="score, not risk", title=textwrap.fill(FLAG_WORDS[flag], 36)
        )
    else:
        panels[-1].text(0, 0.5, textwrap.fill(f"Refused: {reason}", 40))
        panels[-1].axis("off")
    figure.supxlabel(DISCLAIMER, fontsize=8, color="#666")
    if "inline" in pyplot.get_backend():  # a notebook would draw it as open, and again as returned
        pyplot.close(figure)
    return figure
