"""A photograph that a request is about, with the outline, scale and inputs its user gave."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Mask
from lesionlab.images.decode import Decoded
from lesionlab.images.geometry import shape_of
from lesionlab.inference.analyzer import given_mask
from lesionlab.inference.batch.runner import Item
from lesionlab.web.masks import Source, Stroke, mask_at


@dataclass(frozen=True)
class Photo:
    name: str
    source: bytes | str  # an upload's content, or the path of a project's image
    mask: str = ""  # a data: address
    mask_file: str = ""  # instead, a file in the project
    stroke: Stroke | None = None  # drawn on top of the mask
    outline_source: Source = "person"
    mm_per_pixel: float | None = None
    inputs: Mapping[str, str] = field(default_factory=dict)  # such as the age

    def given_mask(self, decoded: Decoded) -> Mask | None:
        saved = Item(self.name, "", self.mask_file)
        mask = mask_at(self.mask) if self.mask else given_mask(saved, decoded)
        if mask is not None and shape_of(mask) != decoded.size:
            raise LesionlabError(f"The mask does not have the size of {self.name}; draw it again.")
        return self.stroke.on(mask, decoded.size) if self.stroke else mask
