"""One upload's answer: the row of `results.csv`, and what the page draws."""

from typing import Any

import numpy as np

from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.types import Array
from lesionlab.features.abcd import principal_axes
from lesionlab.images.decode import read_image
from lesionlab.images.encode import data_address, jpeg_address, png
from lesionlab.inference.analyzer import Analyzer
from lesionlab.inference.gallery import card_of
from lesionlab.inference.result import Result
from lesionlab.reports.pictures import as_rgb, heat_layer
from lesionlab.segmentation.outline import fill_outline

_VIEW_SIDE = 1600


def answer(
    analyzer: Analyzer, name: str, content: bytes, outline: Array | None, detail: str
) -> dict[str, Any]:
    mask = None
    try:
        decoded = analyzer.decode(content)
        drawn = (
            None
            if outline is None
            else fill_outline(outline.clip(-1, max(decoded.size)).round(), decoded.size)
        )
        result, mask = analyzer.analyze(name, decoded, drawn)
        result.pixels = decoded.image
    except UnreadableImageError as error:
        result = Result(name, "unreadable", error.reason)
    row = dict.fromkeys(analyzer.columns()) | result.row()
    if detail == "none":
        return row
    row["card"] = card_of(result) | {
        "mask": "" if mask is None else data_address("image/png", png(mask))
    }
    if detail == "view" and result.size:
        heatmaps = {name: result.heatmap(name) for name in result.scores}
        row["view"] = {
            "picture": jpeg_address(
                read_image(content, (_VIEW_SIDE * 3 // 4, _VIEW_SIDE)).image, _VIEW_SIDE, 92
            ),
            "heatmaps": {
                name: data_address("image/png", png(heat_layer(m)))
                for name, m in heatmaps.items()
                if m is not None
            },
            "axes": [] if result.outline is None else _axes(result.outline),
            "stages": {
                title: jpeg_address(as_rgb(picture), 320)
                for title, picture in result.stages.items()
            },
        }
    return row


def _axes(outline: Array) -> list[Any]:
    """Each principal axis as its two ends."""
    centre, axes = principal_axes(outline)
    reaches = (outline - centre) @ axes.T
    return [
        (centre + np.outer([reach.min(), reach.max()], axis)).tolist()
        for reach, axis in zip(reaches.T, axes, strict=True)
    ]
