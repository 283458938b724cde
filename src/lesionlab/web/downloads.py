"""The table, masks and report of the page's batch. Each says which model, outline and scale."""

import io
import re
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import row_writer
from lesionlab.inference.analyzer import Analyzer
from lesionlab.inference.batch.outputs import output_name, unique_stems
from lesionlab.inference.gallery import Gallery
from lesionlab.model.model import Model
from lesionlab.web.answers import model_id, model_name
from lesionlab.web.masks import Address, Source, content_of, described

Kind = Literal["table", "masks", "report"]

_FILE_NAMES = {"table": "results.csv", "masks": "masks.zip", "report": "report.html"}
_PROVENANCE = ["model", "model_id", "outline_source", "mm_per_pixel"]
_IN_PIXELS = {
    "area_mm2": ("area_px", 2),
    "diameter_mm": ("diameter_px", 1),
    "perimeter_mm": ("perimeter_px", 1),
}


class Card(BaseModel):
    image: str
    status: Literal["ok", "unsuitable", "unreadable"]
    reason: str
    prediction: str
    flag: Literal["high", "below_threshold", "not_assessed"]
    prior: str
    image_type: str = ""
    possible: list[str] = []
    scores: dict[str, float]
    measurements: dict[str, bool | int | float]
    size: tuple[int, int] | None
    picture: Address
    outline: list[tuple[int, int]]
    mask: Address
    model_id: str = ""
    outline_source: Source = ""
    mm_per_pixel: float | None = Field(None, gt=0)
    inputs: dict[str, str] = Field({}, description="What the model was given beside the image")
    labels: dict[str, str] = Field({}, description="More cells for the table, such as `diagnosis`")


def download(
    kind: Kind,
    cards: Sequence[Card],
    analyzer: Analyzer,
    picture_of: Callable[[str], str] | None = None,
) -> Response:
    """`picture_of` gives an image's thumbnail, for cards that come without."""
    model = analyzer.model
    if any(card.model_id not in ("", model_id(model)) for card in cards):
        raise LesionlabError(
            f"These results are not from {model_name(model)}; analyse the images again first."
        )
    if kind == "table":
        content = _table(cards, replace(analyzer, scores_only=True).columns(), model)
    else:
        content = _masks(cards, model) if kind == "masks" else _report(cards, model, picture_of)
    return Response(
        content,
        media_type="application/octet-stream",
        headers={"content-disposition": f'attachment; filename="{_FILE_NAMES[kind]}"'},
    )


def _mask_names(cards: Sequence[Card]) -> list[str]:
    safe = [
        "/".join(p for p in re.split(r"[/\\:\0]", card.image) if p.strip(". ")) or "image"
        for card in cards
    ]
    return [
        f"masks/{output_name(stem, '_segmentation.png')}" if card.mask else ""
        for stem, card in zip(unique_stems(safe, ""), cards, strict=True)
    ]


def _measurements(card: Card) -> dict[str, float]:
    """In pixels, and also in millimetres where there is a scale."""
    pixels = {
        name: card.measurements[given] / card.mm_per_pixel**power
        for given, (name, power) in _IN_PIXELS.items()
        if card.mm_per_pixel and given in card.measurements
    }
    return {
        name: round(value) if name == "area_px" else value
        for name, value in (pixels | card.measurements).items()
    }


def _provenance(card: Card, model: Model) -> str:
    return "; ".join(
        [
            f"analysed by {model_name(model)} ({model_id(model)})",
            *([f"outlined by a {card.outline_source}"] if card.outline_source else []),
            *([f"scale {card.mm_per_pixel:.4g} mm per pixel"] if card.mm_per_pixel else []),
            *(f"{name} {value}" for name, value in card.inputs.items()),
        ]
    )


def _table(cards: Sequence[Card], columns: list[str], model: Model) -> bytes:
    measured = [_measurements(card) for card in cards]
    names = [
        *columns,
        *(name for found in measured for name in found),
        *_PROVENANCE,
        *(name for card in cards for name in card.labels),
    ]
    write = row_writer(text := io.StringIO(newline=""), list(dict.fromkeys(names)))
    for card, sizes, mask in zip(cards, measured, _mask_names(cards), strict=True):
        row: dict[str, Any] = (
            card.labels | vars(card) | sizes | {"possible": "|".join(card.possible)}
        )
        row |= {f"p_{name}": score for name, score in card.scores.items()}
        write(row | {"mask": mask, "model": model_name(model), "model_id": model_id(model)})
    return text.getvalue().encode(errors="backslashreplace")


def _masks(cards: Sequence[Card], model: Model) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for card, name in zip(cards, _mask_names(cards), strict=True):
            if name:
                archive.writestr(name, described(content_of(card.mask), _provenance(card, model)))
    return content.getvalue()


def _report(cards: Sequence[Card], model: Model, picture_of: Callable[[str], str] | None) -> bytes:
    gallery = Gallery()
    for card in cards:
        remarks = filter(None, [card.reason, _provenance(card, model)])
        gallery.add(vars(card) | {"reason": "; ".join(remarks)})
    return gallery.html(model, picture_of).encode(errors="backslashreplace")
