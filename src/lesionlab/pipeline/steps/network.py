"""A fine-tuned image network: class scores and, if it saw masks, the outline, in one pass."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Ge, Gt, Le

from lesionlab.core.types import Array
from lesionlab.images.surround import Window
from lesionlab.pipeline.network_steps import SURE_PEAK, ImageTrained, Share, TrimmedImageStep
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts
from lesionlab.runtime.graph import Graph


@register_step
@dataclass(frozen=True, kw_only=True)
class Network(TrimmedImageStep, ImageTrained):
    """Fine-tune a timm encoder with a class head and, where masks exist, a mask decoder."""

    name = "network"
    fitter = "lesionlab.training.networks.fitting:fit_network"
    checker = "lesionlab.training.networks.encoders:check_encoders"

    encoder: str = "auto"
    # The settings that give way to others when time is short, unless an option sets them.
    adapt: tuple[Literal["size", "learning_rate", "mixup", "drop_path"], ...] = ()
    pretrained: bool = True
    outline: bool = True
    pooling: Literal["mean", "lesion"] = "mean"  # "lesion" weighs each cell by the outline
    mixup: Annotated[float, Ge(0), Le(2)] = 0.25  # the Beta parameter; 0 turns it off
    drop_path: Share = 0.15
    frozen_stride: Literal[0, 2, 4, 8, 16, 32] = 4  # layers down to this stride keep their weights
    mask_weight: Annotated[float, Ge(0)] = 0.7
    # With --from: the weight of the old network as a teacher, on the images that it learned.
    retention: Annotated[float, Ge(0)] = 1.0
    # Above 0, each lesion is shown twice, and this is the weight of making its scores agree.
    consistency: Annotated[float, Ge(0)] = 0.0
    int8: bool = False  # becomes false if the holdout shows that it is worse
    most_epochs: Annotated[int, Ge(0)] = 0  # ends its training early; 0 sets no limit
    # Larger networks to train first and learn from: each a timm name and its learning rate.
    teachers: tuple[tuple[str, Annotated[float, Gt(0)]], ...] = ()
    teacher_epochs: Annotated[int, Ge(1)] = 20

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
    return logits + max(0, SURE_PEAK - float(logits.max())) / 2
