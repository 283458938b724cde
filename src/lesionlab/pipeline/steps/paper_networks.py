"""The papers' own networks."""

from dataclasses import dataclass
from typing import Annotated, Literal

import cv2
import numpy as np
from annotated_types import Ge, Le, MinLen

from lesionlab.core.softmax import softmax
from lesionlab.pipeline.network_steps import GradientTrained, ImageTrained, Width
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts
from lesionlab.runtime.graph import Graph


@register_step
@dataclass(frozen=True, kw_only=True)
class ParallelConv1d(GradientTrained):
    """Four groups of parallel one-dimensional convolutions over the feature matrix."""

    name = "parallel-conv1d"
    fitter = "lesionlab.training.networks.parallel_conv1d:fit_parallel_conv1d"

    filters: Width = 32
    # Checks, of forty in a run, without a better validation loss.
    patience: Annotated[int, Ge(1)] = 6

    def needs(self) -> set[str]:
        return {"matrix"}

    def provides(self) -> set[str]:
        return {"scores"}

    def start(self, parts: Parts) -> Action:
        graph = Graph(parts["network"])

        def apply(sample: Sample) -> None:
            sample.scores = graph(sample.features["matrix"])["scores"]

        return apply


@register_step
@dataclass(frozen=True, kw_only=True)
class SmallCnn(ImageTrained):
    """Two convolution blocks and two dense layers, giving scores and the lesion's box."""

    name = "small-cnn"
    fitter = "lesionlab.training.networks.small_cnn:fit_small_cnn"

    def provides(self) -> set[str]:
        return {"scores", "features", "box"}

    def start(self, parts: Parts) -> Action:
        graph = Graph(parts["network"])

        def apply(sample: Sample) -> None:
            outputs = self.run(graph, sample)
            sample.scores, sample.features["embedding"] = outputs["scores"], outputs["embedding"]
            left, top, right, bottom = (
                outputs.get("box", np.array([0, 0, 1, 1])).clip(0, 1).tolist()
            )
            sample.box = min(left, right), min(top, bottom), max(left, right), max(top, bottom)
            if sample.stages is not None:
                corners = (
                    (np.reshape(sample.box, (2, 2)) * sample.image.shape[1::-1])
                    .astype(int)
                    .tolist()
                )
                sample.show(
                    "box",
                    cv2.rectangle(sample.image.copy(), corners[0], corners[1], (0, 255, 255), 3),
                )

        return apply


@register_step
@dataclass(frozen=True, kw_only=True)
class NetworkStack(ImageTrained):
    """Fine-tune several encoders, and stack the class probabilities of checkpoints of each."""

    name = "network-stack"
    fitter = "lesionlab.training.networks.stack:fit_network_stack"
    checker = "lesionlab.training.networks.encoders:check_encoders"

    encoders: Annotated[tuple[str, ...], MinLen(1)] = (
        "inception_v3.tv_in1k",
        "legacy_xception.tf_in1k",
        "vgg19.tv_in1k",
    )
    pretrained: bool = True
    sub_models: Annotated[int, Ge(1), Le(4)] = 2
    dense: tuple[Width, ...] = (512, 256, 128)  # before the output layer
    frozen_stride: Literal[0, 2, 4, 8, 16, 32] = 8

    def network_count(self) -> int:
        return len(self.encoders)

    def provides(self) -> set[str]:
        return {"features"}

    def start(self, parts: Parts) -> Action:
        graphs = [Graph(parts[f"network-{n}"]) for n in range(len(self.encoders) * self.sub_models)]

        def apply(sample: Sample) -> None:
            outputs = [self.run(graph, sample) for graph in graphs]
            logits = np.stack([output["scores"] for output in outputs])
            sample.features["stack"] = softmax(logits).ravel()
            sample.evidence, sample.appearance = outputs[-1]["evidence"], outputs[-1]["appearance"]

        return apply
