"""What the steps with a network share: the training loop's settings, and showing it an image."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from lesionlab.core.types import Array, Image, Size
from lesionlab.images.geometry import lies_across, shape_of, turn_and_resize
from lesionlab.images.surround import Window, into_frame, lit_window, unpadded_window, within
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Step

Optimizer = Literal["adamw", "adam", "adagrad", "adadelta", "adamax", "nadam", "rmsprop", "sgd"]
Side = Annotated[int, Ge(32), Le(2048)]
Width = Annotated[int, Ge(1), Le(8192)]
Share = Annotated[float, Ge(0), Lt(1)]
Runnable = Callable[[Array], dict[str, Array]]

SURE_PEAK = 6
_FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))


@dataclass(frozen=True, kw_only=True)
class GradientTrained(Step):
    """The settings of the training loop."""

    needs_torch = True

    optimizer: Optimizer = "adamw"
    learning_rate: Annotated[float, Gt(0)] = 6e-4
    weight_decay: Annotated[float, Ge(0)] = 0.05
    batch_size: Annotated[int, Ge(2), Le(4096)] = 24
    schedule: Literal["cosine", "constant"] = "cosine"
    # 0 samples lesions as they come, 1 samples every class equally; the loss makes up the rest.
    balance: Annotated[float, Ge(0), Le(1)] = 0.5
    dropout: Share = 0.3

    def network_count(self) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class ImageStep(Step):
    size: tuple[Side, Side] = (224, 288)

    def input_size(self) -> Size:
        return self.size

    def window(self, sample: Sample) -> Window:
        """The part of the image that the network sees."""
        return np.s_[0 : sample.image.shape[0], 0 : sample.image.shape[1]]

    def input_of(self, seen: Image, view: int = 0) -> tuple[Image, bool]:
        """A window as the graph takes it, before any flip, and whether it was turned."""
        turn = lies_across(shape_of(seen), self.size) != (view >= 4)
        return turn_and_resize(seen, self.size, turn=turn), turn

    def run(
        self, graph: Runnable, sample: Sample, window: Window = np.s_[:, :]
    ) -> dict[str, Array]:
        """The graph's outputs, with maps in the image's frame, averaged over the sample's views."""
        seen = sample.image[window]
        views = [self._view(graph, seen, number) for number in range(sample.views)]
        first = views[0]
        for name in first.keys() - {"appearance", "box"} if views[1:] else ():
            # Quarter turns give maps of another shape, so only flips are averaged for those.
            first[name] = np.mean(
                [v[name] for v in views if v[name].shape == first[name].shape], axis=0
            )
        if seen.shape != sample.image.shape:
            _restore_frame(first, window, shape_of(sample.image))
        return first

    def _view(self, graph: Runnable, image: Image, number: int) -> dict[str, Array]:
        pixels, turn = self.input_of(image, number)
        rows, columns = _FLIPS[number % 4]
        outputs = graph(np.ascontiguousarray(pixels[::rows, ::columns]))
        for name in outputs.keys() & {"mask", "evidence"}:
            unflipped = outputs[name][..., ::rows, ::columns]
            outputs[name] = np.ascontiguousarray(unflipped.swapaxes(-1, -2) if turn else unflipped)
        if turn and "box" in outputs:
            outputs["box"] = outputs["box"][[1, 0, 3, 2]]
        return outputs


@dataclass(frozen=True, kw_only=True)
class TrimmedImageStep(ImageStep):
    trim: bool = False  # cut away a black surround
    unpad: bool = False  # cut away even margins that are not skin-coloured, such as white ones

    def window(self, sample: Sample) -> Window:
        window = unpadded_window(sample.image) if self.unpad else super().window(sample)
        return within(window, lit_window(sample.image[window])) if self.trim else window


@dataclass(frozen=True, kw_only=True)
class ImageTrained(ImageStep, GradientTrained):
    augment: Literal["full", "turns"] = "full"
    grow: bool = True  # start on smaller images, which are faster


def _restore_frame(outputs: dict[str, Array], window: Window, frame: Size) -> None:
    if "mask" in outputs:
        outputs["mask"] = into_frame(outputs["mask"], window, frame, -SURE_PEAK)
    if "evidence" in outputs:
        outputs["evidence"] = np.stack(
            [into_frame(plane, window, frame, 0) for plane in outputs["evidence"]]
        )
