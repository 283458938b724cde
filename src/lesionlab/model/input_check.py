"""Refusing, with a reason, what a model cannot judge."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lesionlab.core.types import Array
from lesionlab.features.frame import Frame, plain_appearance, second_region
from lesionlab.pipeline.sample import Sample

SMALLEST_SIDE = 32
LEAST_COLOUR = 6  # a greyscale picture saved as a colour JPEG stays under this
NO_LESION = "no lesion was found; centre the lesion in the frame"
MIXED_LESIONS = "shows more than one lesion, which the scores mix"


@dataclass(frozen=True)
class InputCheck:
    """The arrays describe the training images' appearance; docs/input-check.md has the method."""

    least_sharpness: float
    farthest: float
    needs_lesion: bool
    needs_colour: bool
    most_padding: float
    largest_second: float  # the limit of `second_lesion`
    reasons: Sequence[str]  # one for each set of examples to refuse
    centre: Array
    whitening: Array
    rejection_rules: Array  # per reason: weights on the whitened appearance, then a bias

    def __post_init__(self) -> None:
        limits = self.least_sharpness, self.farthest, self.most_padding, self.largest_second
        if min(limits) < 0 or len(self.reasons) != len(self.rejection_rules):
            raise ValueError("the input check is inconsistent")

    def __call__(self, sample: Sample, frame: Frame, flag: str = "") -> str:
        """Why the image is refused, or "" if it is not."""
        if min(sample.size) < SMALLEST_SIDE:
            return f"too small; use an image at least {SMALLEST_SIDE} pixels on each side"
        if frame.burnt > 0.6:
            return "overexposed; take it again with less light"
        if frame.contrast < 1:
            return "the frame is blank"
        if frame.brightest < 40:
            return "too dark; take it again with more light"
        if frame.sharpness < self.least_sharpness:
            return "too blurred; take it again in focus"
        if self.needs_colour and frame.colour < LEAST_COLOUR:
            return "greyscale; use the colour image"
        if frame.padding > self.most_padding:
            return "has wide blank margins; crop them away"
        appearance = plain_appearance(frame) if sample.appearance is None else sample.appearance
        whitened = (appearance - self.centre) @ self.whitening
        margins = self.rejection_rules[:, :-1] @ whitened + self.rejection_rules[:, -1]
        if (margins > 0).any():
            return self.reasons[int(margins.argmax())]
        if np.linalg.norm(whitened) > self.farthest:
            return "unlike the skin images that the model was trained on"
        if sample.lesion_free:
            return ""
        if self.needs_lesion and not sample.sees_lesion:
            return NO_LESION
        if second_lesion(sample, frame, outlined=self.needs_lesion) > self.largest_second:
            if flag != "high":  # a warning stands, whichever lesion raised it
                return "shows more than one lesion; crop the image to one"
            sample.notes.append(MIXED_LESIONS)
        return ""


def second_lesion(sample: Sample, frame: Frame, *, outlined: bool) -> float:
    """The size of a second lesion against the first: by a network's outline, or by darkness."""
    if outlined and sample.mask is not None:
        return second_region(sample.mask > 0)
    return frame.second_spot
