"""One image's result as a Matplotlib figure."""

import textwrap
from collections.abc import Mapping

import matplotlib
from matplotlib.figure import Figure

from lesionlab.core.classes import FULL_NAMES
from lesionlab.core.text import DISCLAIMER, FLAG_WORDS
from lesionlab.core.types import Array, Image, Size
from lesionlab.reports.figure_files import COLOURS, STYLE
from lesionlab.reports.pictures import heat_layer


@matplotlib.rc_context(STYLE)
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
            panels[-1].barh(labels, [scores[n] for n in ranked], color=COLOURS[1]), fmt=" %.2f"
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
