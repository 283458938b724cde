"""Starting a network from the weights inside a model file."""

import copy

import onnx
import torch
from onnx import numpy_helper

from lesionlab.core.classes import find_class
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.types import Size
from lesionlab.model.file import blaming
from lesionlab.model.model import Model
from lesionlab.training.networks.lesion_net import LesionNet


def inherit_weights(network: LesionNet, base: Model, classes: list[str], size: Size) -> None:
    """Copy every weight of the base's first network.

    Classes that the base knows keep their rows of the head; others start anew. A weight that
    finds no match is an error, since it would silently start at random.
    """
    position = [step.name for step in base.recipe.steps].index("network")
    with blaming(base.name):
        parts = base.parts_under(f"steps/{position}")  # an int8 network has its floats beside it
        graph = onnx.load_model_from_string(parts.get("weights") or parts["network"]).graph
        if any(tensor.external_data for tensor in graph.initializer):
            raise ValueError("its weights lie in another file")
        stored = {t.name: torch.tensor(numpy_helper.to_array(t)) for t in graph.initializer}
        # The exporter stores equal tensors once.
        stored |= {
            n.output[0]: stored[n.input[0]]
            for n in graph.node
            if n.op_type == "Identity" and n.input[0] in stored
        }
        state = network.state_dict()
        if missing := [name for name in _used_weights(network, size) if name not in stored]:
            raise LesionlabError(
                f"{base.name} has no weights for {some(missing, 3)}; leave the encoder and the "
                "outline as they were, or train without --from."
            )
        for name in stored.keys() & state.keys():
            if not name.startswith("head."):
                state[name].copy_(stored[name])
                continue
            for row, label in enumerate(classes):
                if known := find_class(label, base.classes):
                    state[name][row] = stored[name][base.classes.index(known)]


def _used_weights(network: LesionNet, size: Size) -> list[str]:
    """Those that reach an output. An encoder's own classifier does not, so no graph stores it."""
    probe = copy.deepcopy(network).requires_grad_().eval()
    outputs = probe(torch.zeros(1, *size, 3, dtype=torch.uint8))
    torch.stack([output.sum() for output in outputs.values()]).sum().backward()
    return [name for name, weight in probe.named_parameters() if weight.grad is not None]
