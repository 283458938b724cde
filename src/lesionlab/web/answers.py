"""One photograph's answer: the row of `results.csv`, and what the page draws."""

from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from lesionlab.core.errors import UnreadableImageError
from lesionlab.core.types import Array, Mask
from lesionlab.features.abcd import principal_axes
from lesionlab.images.decode import read_image
from lesionlab.images.encode import data_address, jpeg_address, png
from lesionlab.inference.analyzer import Analyzer
from lesionlab.inference.gallery import card_of
from lesionlab.inference.result import Result
from lesionlab.inference.scale import measure_lesion
from lesionlab.model.inputs import cell_for
from lesionlab.model.model import Model
from lesionlab.reports.pictures import as_rgb, heat_layer
from lesionlab.segmentation.drawing import borders
from lesionlab.web.masks import Source, mask_address
from lesionlab.web.photos import Photo

Detail = Literal["none", "card", "view"]

_VIEW_SIDE = 1600


def model_name(model: Model) -> str:
    return Path(model.name).name


def model_id(model: Model) -> str:
    """Tells apart two models of one name."""
    return model.digest[:12]


def answer(analyzer: Analyzer, photo: Photo, detail: Detail) -> dict[str, Any]:
    analyzer = replace(analyzer, mm_per_pixel=photo.mm_per_pixel, stages=detail == "view")
    source: Source = "model"
    try:
        decoded = analyzer.decode(photo.source)
        given = photo.given_mask(decoded)
        result, mask = replace(analyzer, outline_refused=given is not None).analyze(
            photo.name, decoded, given, photo.inputs
        )
        result.pixels = decoded.image
        if given is not None:
            source = photo.outline_source
            # Measuring a person's outline needs no model, so a refusal does not prevent it.
            result.measurements = result.measurements or measure_lesion(
                decoded, given, photo.mm_per_pixel
            )
    except UnreadableImageError as error:
        result, mask = Result(photo.name, "unreadable", error.reason), None
    row = dict.fromkeys(analyzer.columns()) | result.row()
    if detail != "none":
        origins: dict[str, Any] = {
            "model_id": model_id(analyzer.model),
            "mm_per_pixel": photo.mm_per_pixel,
        }
        origins["inputs"] = {
            column.name: cell
            for column in analyzer.model.inputs
            if (cell := cell_for(column.name, photo.inputs))
        }
        row["card"] = card_of(result) | _layers(result, mask, source) | origins
    if detail == "view" and result.size:
        row["view"] = _view(result, photo)
    return row


def picture(source: bytes | str, longest: int) -> str:
    """The image as a browser can show it, from the decoder that the model reads it through."""
    return jpeg_address(read_image(source, (longest * 3 // 4, longest)).image, longest, 92)


def _layers(result: Result, mask: Mask | None, source: Source) -> dict[str, Any]:
    return {
        "mask": "" if mask is None else mask_address(mask, source),
        "outline_source": "" if mask is None else source,
        "borders": [] if mask is None else [border.tolist() for border in borders(mask)],
        "axes": [] if result.outline is None else _axes(result.outline),
        "has_heatmap": result.evidence is not None,
    }


def _view(result: Result, photo: Photo) -> dict[str, Any]:
    heatmaps = {name: result.heatmap(name) for name in result.scores}
    return {
        "picture": picture(photo.source, _VIEW_SIDE),
        "heatmaps": {
            name: data_address("image/png", png(heat_layer(heatmap)))
            for name, heatmap in heatmaps.items()
            if heatmap is not None
        },
        "stages": {
            title: jpeg_address(as_rgb(stage), 320) for title, stage in result.stages.items()
        },
    }


def _axes(outline: Array) -> list[Any]:
    """Each principal axis as its two ends."""
    centre, axes = principal_axes(outline)
    reaches = (outline - centre) @ axes.T
    return [
        (centre + np.outer([reach.min(), reach.max()], axis)).tolist()
        for reach, axis in zip(reaches.T, axes, strict=True)
    ]
