"""Masks as the page holds them: PNG files that say whose outline they are."""

import base64
import io
from typing import Annotated, Literal

import numpy as np
import PIL.Image
from PIL.PngImagePlugin import PngInfo, putchunk
from pydantic import BaseModel, Field

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Mask, Size
from lesionlab.images.decode import read_image
from lesionlab.images.encode import data_address, png
from lesionlab.segmentation.drawing import brush, fill_drawn, has_area

MOST_POINTS = 20_000
_FARTHEST = 1e7  # keeps a brush's fixed-point coordinates within 32 bits
_END_CHUNK_BYTES = 12

Source = Literal["", "model", "person"]
Coordinate = Annotated[float, Field(ge=-_FARTHEST, le=_FARTHEST)]
Points = Annotated[list[tuple[Coordinate, Coordinate]], Field(min_length=1, max_length=MOST_POINTS)]
Address = Annotated[
    str,
    Field(
        pattern=r"^(data:image/(jpeg|png);base64,([A-Za-z0-9+/]{4})*([A-Za-z0-9+/]{2}==|[A-Za-z0-9+/]{3}=)?)?$"
    ),
]


class Stroke(BaseModel):
    """An outline replaces the mask; the brush and the eraser change it."""

    tool: Literal["outline", "brush", "eraser"]
    points: Points
    radius: float = Field(1, gt=0, le=5000)

    def on(self, mask: Mask | None, size: Size) -> Mask:
        points = np.array(self.points)
        if self.tool != "outline":
            base = np.zeros(size, bool) if mask is None else mask
            return brush(base, points, self.radius, erase=self.tool == "eraser")
        if not has_area(filled := fill_drawn(points, size)):
            raise LesionlabError("That outline encloses none of the image; draw around the lesion.")
        return filled


def mask_file(mask: Mask, source: Source) -> bytes:
    """Only a model's mask gets the signature that keeps it from being read as the truth."""
    if source == "model":
        return png(mask)
    notes = PngInfo()
    notes.add_text("Author", "person")
    picture = PIL.Image.fromarray(mask.view(np.uint8) * np.uint8(255))
    picture.save(content := io.BytesIO(), "PNG", pnginfo=notes)
    return content.getvalue()


def described(content: bytes, description: str) -> bytes:
    """A PNG file with the description that picture viewers show among its properties."""
    chunk = io.BytesIO()
    putchunk(chunk, b"iTXt", b"Description\0\0\0\0\0" + description.encode(errors="replace"))
    return content[:-_END_CHUNK_BYTES] + chunk.getvalue() + content[-_END_CHUNK_BYTES:]


def mask_address(mask: Mask, source: Source) -> str:
    return data_address("image/png", mask_file(mask, source))


def content_of(address: str) -> bytes:
    try:
        return base64.b64decode(address.partition(",")[2])
    except ValueError:
        raise LesionlabError("A mask must be a PNG file as a data: address.") from None


def mask_at(address: str) -> Mask:
    return read_image(content_of(address)).image[..., 0] > 127
