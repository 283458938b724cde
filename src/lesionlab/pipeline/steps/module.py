"""A user's own PyTorch module."""

from dataclasses import dataclass
from typing import Any

from lesionlab.pipeline.network_steps import ImageTrained, Side, TrimmedImageStep
from lesionlab.pipeline.registry import register_step
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action, Parts
from lesionlab.runtime.graph import open_graph


@register_step
@dataclass(frozen=True, kw_only=True)
class Module(TrimmedImageStep, ImageTrained):
    """Train an nn.Module, given from Python, that maps normalised images to class scores."""

    name = "module"
    fitter = "lesionlab.training.networks.own_module:fit_module"
    checker = "lesionlab.training.networks.own_module:check_module"

    size: tuple[Side, Side] = (224, 224)
    grow: bool = False
    trim: bool = True
    unpad: bool = True
    given: Any = None  # the module, in a Given

    def provides(self) -> set[str]:
        return {"scores"}

    def start(self, parts: Parts) -> Action:
        graph = open_graph(parts["network"])

        def apply(sample: Sample) -> None:
            sample.scores = self.run(graph, sample, self.window(sample))["scores"]

        return apply
