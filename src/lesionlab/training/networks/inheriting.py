"""Starting a network from the weights inside a model file."""

import onnx
import torch
from onnx import numpy_helper

from lesionlab.core.classes import find_class
from lesionlab.model.file import blaming
from lesionlab.model.model import Model
from lesionlab.training.networks.lesion_net import LesionNet


def inherit_weights(network: LesionNet, base: Model, classes: list[str]) -> None:
    """Copy every weight of the base's first network.

    Classes that the base knows keep their rows of the head; others start anew.
    """
    position = [step.name for step in base.recipe.steps].index("network")
    with blaming(base.name):
        graph = onnx.load_model_from_string(base.parts[f"steps/{position}/network"]).graph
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
        for name in stored.keys() & state.keys():
            if not name.startswith("head."):
                state[name].copy_(stored[name])
                continue
            for row, label in enumerate(classes):
                if known := find_class(label, base.classes):
                    state[name][row] = stored[name][base.classes.index(known)]
