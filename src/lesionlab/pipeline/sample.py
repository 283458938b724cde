"""An image and what the pipeline knows of it so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lesionlab.core.types import Array, Image, Mask, Size


@dataclass(slots=True)
class Sample:
    """Steps stretch the frame but never crop it, so `size` is the whole way back to the original.

    Maps may have any resolution; each covers the whole upright frame.
    """

    image: Image
    size: Size
    metadata: Mapping[str, str] = field(default_factory=dict)  # a data set row's own columns
    unequalised: Image | None = None  # a small copy from before `equalize`
    mask: Array | None = None  # float32; the lesion is where it is positive
    sees_lesion: bool = True  # false once an outlining network has found none
    lesion_free: bool = False  # true once a model has taken it for healthy skin or a rash
    region: Mask | None = None  # where features are measured
    box: tuple[float, float, float, float] | None = None  # left, top, right, bottom, 0 to 1
    features: dict[str, Array] = field(default_factory=dict)
    scores: Array | None = None  # one uncalibrated log score per class
    evidence: Array | None = None  # classes x height x width
    appearance: Array | None = None  # a network's summary of the image, for the input check
    image_type: str = ""  # "dermoscopic" or "clinical", if the model tells them apart
    views: int = 1  # how many flips and turns a network averages
    notes: list[str] = field(default_factory=list)
    stages: dict[str, Array] | None = None

    def change(self, title: str, image: Image) -> None:
        self.image = image
        self.show(title, image)

    def show(self, title: str, picture: Array) -> None:
        """Keep an intermediate picture, if the caller asked for them."""
        if self.stages is not None:
            self.stages[title] = picture
