"""A second network that looks at the outlined lesion alone, and is averaged with the first."""

from dataclasses import dataclass

import cv2
import numpy as np

from lesionlab.core.types import Array
from lesionlab.images.geometry import resize, shape_of
from lesionlab.images.surround import Window
from lesionlab.pipeline.network_steps import Side
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.steps.network import Network, with_sure_peak
from lesionlab.segmentation.outline import largest_outline

_MARGIN = 1.2  # times the lesion's longer side
_SMALLEST = 0.4  # of the field's shorter side; closer than that, only blur is gained


@register_step
@dataclass(frozen=True, kw_only=True)
class CloseUp(Network):
    """Fine-tune a second network on a crop around the outline, and average it with the first."""

    name = "close-up"

    size: tuple[Side, Side] = (192, 192)
    trim: bool = True
    grow: bool = False

    def needs(self) -> set[str]:
        return {"scores"}

    def provides(self) -> set[str]:
        return {"scores"}

    def window(self, sample: Sample) -> Window:
        field = super().window(sample)
        if not self.outline or sample.mask is None:
            return field
        if (outline := largest_outline(sample.mask > 0)) is None:
            return field
        left, top, width, height = cv2.boundingRect(outline)
        scale = np.divide(shape_of(sample.image), shape_of(sample.mask))
        return square_around(scale * (top, left), scale * (height, width), field)

    def record(self, outputs: dict[str, Array], sample: Sample, window: Window) -> None:
        assert sample.scores is not None and sample.evidence is not None
        # A score is the mean of its evidence, so a small window holds it more densely.
        density = sample.image.size / sample.image[window].size
        sample.scores = (sample.scores + outputs["scores"]) / 2
        sample.evidence = np.stack(
            [
                _mean_map(wide, density * close)
                for wide, close in zip(sample.evidence, outputs["evidence"], strict=True)
            ]
        )
        if "mask" in outputs and sample.mask is not None:
            sample.mask = with_sure_peak(_mean_map(sample.mask, outputs["mask"]))


def square_around(corner: Array, sides: Array, field: Window) -> Window:
    """A window around a box, moved and cut to stay inside `field`. Rows come first.

    >>> square_around(np.array([0, 150]), np.array([50, 100]), np.s_[0:200, 0:400])
    (slice(0, 120, None), slice(140, 260, None))
    """
    start, stop = np.array([(span.start, span.stop) for span in field]).T
    side = max(_MARGIN * sides.max(), _SMALLEST * (stop - start).min(), 1)
    lengths = np.minimum(side, stop - start).round()
    first = np.clip((corner + (sides - lengths) / 2).round(), start, stop - lengths)
    rows, columns = (slice(int(a), int(a + n)) for a, n in zip(first, lengths, strict=True))
    return rows, columns


def _mean_map(wide: Array, close: Array) -> Array:
    return (resize(wide, shape_of(close)) + close) / 2
