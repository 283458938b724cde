"""Training a user's own PyTorch module."""

import copy
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor, nn

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Array
from lesionlab.images.geometry import resize
from lesionlab.pipeline.steps.module import Module
from lesionlab.runtime.in_memory import InMemory
from lesionlab.training.job import Fit, Job
from lesionlab.training.networks.export import export
from lesionlab.training.networks.fitting import train_and_export
from lesionlab.training.networks.hardware import own_randomness
from lesionlab.training.networks.lesion_net import ImageNetwork
from lesionlab.training.networks.tasks import ImageTask


class OwnNetwork(ImageNetwork):
    """A copy of the module, so that every fold starts from the weights that the user gave."""

    channels_last = False  # `view`, which many modules use, fails on that layout

    def __init__(self, module: nn.Module) -> None:
        super().__init__(copy.deepcopy(module).cpu())

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        return {"scores": self.encoder(self.normalise(images).contiguous())}


def check_module(step: Module, classes: Sequence[str]) -> str:
    if not step.given:
        raise LesionlabError("The step module needs an nn.Module, given from Python.")
    name, network = type(step.given.thing).__name__, OwnNetwork(step.given.thing).eval()
    images = np.zeros((2, *step.size, 3), np.uint8)
    try:
        with torch.no_grad():
            scores = network(torch.from_numpy(images))["scores"]
    except Exception as error:
        raise LesionlabError(
            f"{name} cannot take a batch of shape (2, 3, {step.size[0]}, {step.size[1]}) "
            f"({str(error).partition(chr(10))[0]}); set the option module.size to what it takes."
        ) from error
    found = tuple(scores.shape) if isinstance(scores, Tensor) else f"a {type(scores).__name__}"
    if len(classes) > 1 and found != (2, len(classes)):
        raise LesionlabError(
            f"{name} returns {found} for two images; it must return a tensor of shape "
            f"(2, {len(classes)}), with a score for each class."
        )
    if not any(weight.requires_grad for weight in network.parameters()):
        raise LesionlabError(f"{name} has no weights to train; unfreeze at least its last layer.")
    kept = _export_or_keep(network, images[0])
    return kept.reason if isinstance(kept, InMemory) else ""


@own_randomness
def fit_module(step: Module, job: Job) -> Fit:
    (graph,), details = train_and_export(
        OwnNetwork(step.given.thing),
        ImageTask(job, step, masks=False),
        step,
        resize(job.example(0)[0].image, step.size),
        type(step.given.thing).__name__,
        exporter=_export_or_keep,
    )
    return Fit(replace(step, given=None), {"network": graph}, details)


def _export_or_keep(network: nn.Module, example: Array) -> bytes | InMemory:
    try:
        return export(network, example)
    except Exception as error:  # the tracer and ONNX Runtime each have their own types
        reason = f"its module cannot be exported to ONNX ({str(error).splitlines()[0][:120]})"
    kept = copy.deepcopy(network).cpu().eval()

    @torch.no_grad()
    def run(image: Array) -> dict[str, Array]:
        return {"scores": kept(torch.tensor(image[None]))["scores"][0].numpy()}

    return InMemory(run, reason)
