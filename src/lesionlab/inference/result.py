"""What is found in one image."""

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from lesionlab.core.types import Array, Image, Mask, Size
from lesionlab.images.decode import read_image, read_mask
from lesionlab.images.geometry import to_upright
from lesionlab.segmentation.outline import fill_outline

if TYPE_CHECKING:
    import pandas as pd

_ARRAYS = ("outline", "evidence", "features")


@dataclass(eq=False)
class Result:
    """What was found in one image: the fields of `results.csv`, and its arrays.

    Only a result whose `status` is `ok` carries a diagnosis. `scores` and `measurements` are
    dictionaries, `outline` is x, y points, and `stages` holds pictures if they were asked for.
    """

    image: str
    status: str = "ok"  # or "unsuitable", "unreadable"
    reason: str = ""
    prediction: str = ""
    flag: str = "not_assessed"
    image_type: str = ""  # "dermoscopic" or "clinical"; empty if the model cannot tell
    possible: list[str] = field(default_factory=list)  # the classes that cannot be ruled out
    prior: str = ""
    scores: dict[str, float] = field(default_factory=dict)
    measurements: dict[str, float] = field(default_factory=dict)
    size: Size | None = None
    mask_file: str = ""
    mask_turn: int = field(default=1, repr=False)  # the EXIF turn that mask_file still needs
    outline: NDArray[np.int32] | None = field(default=None, repr=False)  # (points, 2) as x, y
    evidence: Array | None = field(default=None, repr=False)  # classes x height x width
    features: Array | None = field(default=None, repr=False)
    # Also of refused images: evaluation and challenge submissions must score every one.
    unchecked_scores: list[float] = field(default_factory=list, repr=False)
    unchecked_type: str = field(default="", repr=False)
    # For all of the model's classes, from the image alone, to combine with other photos'.
    image_scores: list[float] = field(default_factory=list, repr=False)
    stages: dict[str, Array] = field(default_factory=dict, repr=False)
    pixels: Image | None = field(default=None, repr=False)  # only of an image that is not a file

    @property
    def mask(self) -> Mask | None:
        """The lesion at the image's own size, upright."""
        if self.mask_file:
            return to_upright(read_mask(self.mask_file), self.mask_turn)
        return (
            fill_outline(self.outline, self.size)
            if self.size and self.outline is not None
            else None
        )

    def picture(self, at_least: Size | None = None) -> Image:
        return read_image(self.image, at_least).image if self.pixels is None else self.pixels

    def heatmap(self, name: str | None = None) -> NDArray[np.float32] | None:
        """Where the network sees a class, by default the top one, more than others; 0 to 1."""
        if self.evidence is None or not self.scores:
            return None
        lead = self.evidence[list(self.scores).index(name or self.prediction)] - self.evidence.mean(
            axis=0
        )
        return lead.clip(0) / max(float(lead.max()), 1e-6)

    def row(self, folder: Path | None = None) -> dict[str, Any]:
        """The cells of `results.csv` in `folder`."""
        mask = self.mask_file[len(str(folder.absolute())) :].lstrip(os.sep) if folder else ""
        return {
            "image": self.image,
            "status": self.status,
            "reason": self.reason,
            "prediction": self.prediction,
            "flag": self.flag,
            "image_type": self.image_type,
            "prior": self.prior,
            **{f"p_{name}": score for name, score in self.scores.items()},
            "mask": mask.replace(os.sep, "/"),
            "possible": "|".join(self.possible),
            **{n: round(v, 4) if isinstance(v, float) else v for n, v in self.measurements.items()},
        }

    def to_bytes(self) -> bytes:
        """The fields as JSON, and then the raw arrays."""
        arrays = {name: a for name in _ARRAYS if (a := getattr(self, name)) is not None}
        layout = {name: (a.dtype.str, a.shape) for name, a in arrays.items()}
        head = json.dumps(vars(self) | {"stages": {}, "pixels": None} | layout).encode()
        return b"".join([head, b"\0", *(array.tobytes() for array in arrays.values())])

    @classmethod
    def from_bytes(cls, stored: bytes) -> "Result":
        head, _, rest = stored.partition(b"\0")
        content, start, data = json.loads(head), 0, bytearray(rest)
        for name in _ARRAYS:
            if content[name]:
                dtype, shape = content[name]
                content[name] = np.ndarray(shape, dtype, data, start)
                start += content[name].nbytes
        return cls(**content | {"size": content["size"] and tuple(content["size"])})

    def _repr_html_(self) -> str:
        from lesionlab.inference.gallery import results_html

        return results_html([self])


class Results(list[Result]):
    """One result per image, in a stable order. `lesions` holds the rows of `lesions.csv`."""

    lesions: Sequence[dict[str, Any]] = ()

    def table(self) -> "pd.DataFrame":
        """The rows of `results.csv` as a pandas DataFrame."""
        import pandas as pd

        return pd.DataFrame([result.row() for result in self])

    def _repr_html_(self) -> str:
        from lesionlab.inference.gallery import results_html

        return results_html(self)
