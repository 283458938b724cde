"""A pretrained encoder that is not trained any further."""

from dataclasses import dataclass

from lesionlab.pipeline.network_steps import Side, TrimmedImageStep
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts
from lesionlab.runtime.graph import Graph


@register_step
@dataclass(frozen=True, kw_only=True)
class FrozenEncoder(TrimmedImageStep):
    """The features of a pretrained timm encoder, for a classifier after it."""

    name = "frozen-encoder"
    fitter = "lesionlab.training.networks.frozen_encoder:export_encoder"
    checker = "lesionlab.training.networks.encoders:check_encoders"
    needs_torch = True

    encoder: str = "vit_small_patch14_dinov2.lvd142m"
    pretrained: bool = True
    size: tuple[Side, Side] = (224, 280)
    trim: bool = True
    unpad: bool = True

    @property
    def learns(self) -> bool:
        return False

    def provides(self) -> set[str]:
        return {"features"}

    def start(self, parts: Parts) -> Action:
        graph = Graph(parts["network"])

        def apply(sample: Sample) -> None:
            outputs = self.run(graph, sample, self.window(sample))
            sample.features["embedding"] = outputs["embedding"]
            sample.appearance = outputs["appearance"]

        return apply
