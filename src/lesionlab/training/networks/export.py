"""From a PyTorch module to a checked ONNX graph."""

import copy
import io
import warnings

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import nn

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Array
from lesionlab.runtime.graph import Graph


def export(network: nn.Module, example: Array) -> bytes:
    """Export for one example at a time, and check the graph against the network on `example`."""
    network = copy.deepcopy(network).to("cpu", memory_format=torch.contiguous_format).eval()  # type: ignore[call-overload]
    inputs = torch.from_numpy(np.array(example[None]))
    file = io.BytesIO()
    with torch.no_grad(), warnings.catch_warnings(action="ignore"):
        for weight in network.parameters():
            if weight.ndim > 1:
                weight.copy_(weight.half())
        expected = network(inputs)
        # The tracing exporter is several times faster, and writes no source paths into the graph.
        # Unfolded, the weights keep their names, so a model file can be fine-tuned.
        torch.onnx.export(
            network,
            (inputs,),
            file,  # type: ignore[arg-type]
            input_names=["input"],
            output_names=list(expected),
            opset_version=18,
            dynamo=False,
            do_constant_folding=False,
        )
    content = _with_half_weights(file.getvalue())
    for name, found in Graph(content)(example).items():
        wanted = expected[name][0].numpy()
        if not np.abs(found - wanted).max() <= 2e-3 * max(1.0, np.abs(wanted).max()):
            raise LesionlabError(
                f"The exported network's {name} differ from the trained one's; "
                "choose another encoder."
            )
    return content


def _with_half_weights(content: bytes) -> bytes:
    """Store as float16 what loses nothing by it. It is widened again once, on loading."""
    model = onnx.load_model_from_string(content)
    graph = model.graph
    # The exporter stores equal tensors once, and fine-tuning finds the others by these nodes.
    shared = {node.input[0] for node in graph.node if node.op_type == "Identity"}
    widened = {}
    for tensor in graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype != np.float32 or values.ndim < 2 or tensor.name in shared:
            continue
        if np.array_equal(half := values.astype(np.float16), values):
            tensor.CopyFrom(numpy_helper.from_array(half, tensor.name))
            widened[tensor.name] = f"{tensor.name}/float32"
    for node in graph.node:
        node.input[:] = [widened.get(name, name) for name in node.input]
    for name, wide in widened.items():
        graph.node.insert(0, helper.make_node("Cast", [name], [wide], to=onnx.TensorProto.FLOAT))
    return model.SerializeToString()
