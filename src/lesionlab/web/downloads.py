"""The table, masks and report of the page's batch.

The server keeps nothing, so the page sends it.
"""

import base64
import io
import re
import zipfile
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from lesionlab.core.files import row_writer
from lesionlab.inference.batch.outputs import unique_stems
from lesionlab.inference.gallery import Gallery
from lesionlab.model.model import Model

Address = Annotated[
    str,
    Field(
        pattern=r"^(data:image/(jpeg|png);base64,([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)?$"
    ),
]


class Card(BaseModel):
    image: str
    status: Literal["ok", "unsuitable", "unreadable"]
    reason: str
    prediction: str
    flag: Literal["high", "below_threshold", "not_assessed"]
    prior: str
    scores: dict[str, float]
    measurements: dict[str, bool | int | float]
    size: tuple[int, int] | None
    picture: Address
    outline: list[tuple[int, int]]
    mask: Address


def _mask_names(cards: list[Card]) -> list[str]:
    safe = [
        "/".join(p for p in re.split(r"[/\\:\0]", card.image) if p.strip(". ")) or "image"
        for card in cards
    ]
    return [
        f"masks/{stem}_segmentation.png" if card.mask else ""
        for stem, card in zip(unique_stems(safe, ""), cards, strict=True)
    ]


def table(cards: list[Card], columns: list[str]) -> bytes:
    measured = dict.fromkeys(
        name for card in cards for name in card.measurements
    )  # pixels, millimetres or both
    write = row_writer(text := io.StringIO(newline=""), [*columns, *measured])
    for card, mask in zip(cards, _mask_names(cards), strict=True):
        row: dict[str, Any] = vars(card) | {
            f"p_{name}": score for name, score in card.scores.items()
        }
        write(row | card.measurements | {"mask": mask})
    return text.getvalue().encode(errors="backslashreplace")


def masks(cards: list[Card]) -> bytes:
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for card, name in zip(cards, _mask_names(cards), strict=True):
            if name:
                archive.writestr(name, base64.b64decode(card.mask.partition(",")[2]))
    return content.getvalue()


def report(cards: list[Card], model: Model) -> bytes:
    gallery = Gallery()
    for card in cards:
        gallery.add(vars(card))
    return gallery.html(model).encode(errors="backslashreplace")
