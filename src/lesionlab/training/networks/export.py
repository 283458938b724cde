"""From a PyTorch module to a checked ONNX graph."""

import copy
import io
import warnings

import numpy as np
import torch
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
    for name, found in Graph(file.getvalue())(example).items():
        wanted = expected[name][0].numpy()
        if not np.abs(found - wanted).max() <= 2e-3 * max(1.0, np.abs(wanted).max()):
            raise LesionlabError(
                f"The exported network's {name} differ from the trained one's; "
                "choose another encoder."
            )
    return file.getvalue()
