"""A fine-tuned image network: class scores and, if it saw masks, the outline, in one pass."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Le, Lt

from lesionlab.core.types import Array, Image, Size
from lesionlab.images.geometry import lies_across, shape_of, turn_and_resize
from lesionlab.images.surround import Window, into_frame, lit_window, unpadded_window, within
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts, Step
from lesionlab.runtime.graph import Graph

Optimizer = Literal["adamw", "adam", "adagrad", "adadelta", "adamax", "nadam", "rmsprop", "sgd"]
Side = Annotated[int, Ge(32), Le(2048)]
Width = Annotated[int, Ge(1), Le(8192)]
Share = Annotated[float, Ge(0), Lt(1)]

_SURE_PEAK = 6
_FLIPS = ((1, 1), (-1, -1), (1, -1), (-1, 1))


@dataclass(frozen=True, kw_only=True)
class GradientTrained(Step):
    """The settings of the training loop."""

    optimizer: Optimizer = "adamw"
    learning_rate: Annotated[float, Gt(0)] = 6e-4
    weight_decay: Annotated[float, Ge(0)] = 0.05
    batch_size: Annotated[int, Ge(2), Le(4096)] = 24
    schedule: Literal["cosine", "constant"] = "cosine"
    # 0 samples lesions as they come, 1 samples every class equally; the loss makes up the rest.
    balance: Annotated[float, Ge(0), Le(1)] = 0.5
    dropout: Share = 0.3

    @property
    def fitted(self) -> bool:
        return True

    def network_count(self) -> int:
        return 1


@dataclass(frozen=True, kw_only=True)
class ImageTrained(GradientTrained):
    size: tuple[Side, Side] = (224, 288)
    augment: Literal["full", "turns"] = "full"
    grow: bool = True  # start on smaller images, which are faster

    def input_size(self) -> Size:
        return self.size

    def window(self, sample: Sample) -> Window:
        """The part of the image that the network sees."""
        return np.s_[0 : sample.image.shape[0], 0 : sample.image.shape[1]]

    def input_of(self, seen: Image, view: int = 0) -> tuple[Image, bool]:
        """A window as the graph takes it, before any flip, and whether it was turned."""
        turn = lies_across(shape_of(seen), self.size) != (view >= 4)
        return turn_and_resize(seen, self.size, turn=turn), turn

    def run(self, graph: Graph, sample: Sample, window: Window = np.s_[:, :]) -> dict[str, Array]:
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

    def _view(self, graph: Graph, image: Image, number: int) -> dict[str, Array]:
        pixels, turn = self.input_of(image, number)
        rows, columns = _FLIPS[number % 4]
        outputs = graph(np.ascontiguousarray(pixels[::rows, ::columns]))
        for name in outputs.keys() & {"mask", "evidence"}:
            unflipped = outputs[name][..., ::rows, ::columns]
            outputs[name] = np.ascontiguousarray(unflipped.swapaxes(-1, -2) if turn else unflipped)
        if turn and "box" in outputs:
            outputs["box"] = outputs["box"][[1, 0, 3, 2]]
        return outputs


def _restore_frame(outputs: dict[str, Array], window: Window, frame: Size) -> None:
    if "mask" in outputs:
        outputs["mask"] = into_frame(outputs["mask"], window, frame, -_SURE_PEAK)
    if "evidence" in outputs:
        outputs["evidence"] = np.stack(
            [into_frame(plane, window, frame, 0) for plane in outputs["evidence"]]
        )


@dataclass(frozen=True, kw_only=True)
class Network(ImageTrained):
    """Fine-tune a timm encoder with a class head and, where masks exist, a mask decoder."""

    name = "network"

    encoder: str = "auto"
    # The settings that give way to others when time is short, unless an option sets them.
    adapt: tuple[Literal["size", "learning_rate", "mixup", "drop_path"], ...] = ()
    pretrained: bool = True
    outline: bool = True
    trim: bool = False  # cut away a black surround
    unpad: bool = False  # cut away even margins that are not skin-coloured, such as white ones
    pooling: Literal["mean", "lesion"] = "mean"  # "lesion" weighs each cell by the outline
    mixup: Annotated[float, Ge(0), Le(2)] = 0.25  # the Beta parameter; 0 turns it off
    drop_path: Share = 0.15
    frozen_stride: Literal[0, 2, 4, 8, 16, 32] = 4  # layers down to this stride keep their weights
    mask_weight: Annotated[float, Ge(0)] = 0.7
    # With --from: the weight of the old network as a teacher, on the images that it learned.
    retention: Annotated[float, Ge(0)] = 1.0
    most_epochs: Annotated[int, Ge(0)] = 0  # ends its training early; 0 sets no limit
    # Larger networks to train first and learn from: each a timm name and its learning rate.
    teachers: tuple[tuple[str, Annotated[float, Gt(0)]], ...] = ()
    teacher_epochs: Annotated[int, Ge(1)] = 20

    def window(self, sample: Sample) -> Window:
        window = unpadded_window(sample.image) if self.unpad else super().window(sample)
        return within(window, lit_window(sample.image[window])) if self.trim else window

    def provides(self) -> set[str]:
        return {"scores", "features"} | ({"mask"} if self.outline else set())

    def start(self, parts: Parts) -> Action:
        graph = Graph(parts["network"])

        def apply(sample: Sample) -> None:
            window = self.window(sample)
            if sample.stages is not None:
                pixels, turned = self.input_of(sample.image[window])
                sample.show(f"{self.name} input", pixels.swapaxes(0, 1) if turned else pixels)
            outputs = self.run(graph, sample, window)
            self.record(outputs, sample, window)
            if sample.stages is not None and "mask" in outputs:
                chances = 127.5 + 127.5 * np.tanh(outputs["mask"] / 2)
                title = "lesion" if self.name == "network" else f"{self.name} lesion"
                sample.show(f"{title} probability", chances.astype(np.uint8))

        return apply

    def record(self, outputs: dict[str, Array], sample: Sample, window: Window) -> None:
        sample.scores, sample.evidence = outputs["scores"], outputs["evidence"]
        sample.features["embedding"] = outputs["embedding"]
        sample.appearance = outputs["appearance"]
        if "mask" in outputs:
            sample.mask = with_sure_peak(outputs["mask"])
            sample.sees_lesion = bool(outputs["mask"].max() > 0)


def with_sure_peak(logits: Array) -> Array:
    """An unsure map outlines too little or nothing, so its threshold follows its peak."""
    return logits + max(0, _SURE_PEAK - float(logits.max())) / 2
