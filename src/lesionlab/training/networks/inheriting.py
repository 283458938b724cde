"""Starting a network from the weights inside a model file."""

import math

import numpy as np
import onnx
import torch
from onnx import numpy_helper
from sklearn.linear_model import LogisticRegression

from lesionlab.core.classes import find_class
from lesionlab.model.file import blaming
from lesionlab.model.model import Model
from lesionlab.training.networks.hardware import choose_device, mixed_precision
from lesionlab.training.networks.lesion_net import LesionNet
from lesionlab.training.networks.tasks import ImageTask

_HEAD_IMAGES = 500
_HEAD_FREEDOM = 1.0


def inherit_weights(network: LesionNet, base: Model, step_name: str, classes: list[str]) -> None:
    """Copy every weight of the base's step of that name.

    Classes that the base knows keep their row of the head; others start anew.
    """
    position = [step.name for step in base.recipe.steps].index(step_name)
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


def fit_head(network: LesionNet, task: ImageTask) -> None:
    """Start the head from a logistic regression on the inherited features.

    A short fine-tuning would spend itself on learning new classes' weights from nothing.
    """
    device = choose_device(task.job.device)
    network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    embeddings, labels = [], []
    for number in range(math.ceil(min(_HEAD_IMAGES, 2 * len(task.rows)) / task.batch_size)):
        batch = task.batch(number, 1.0)
        with torch.no_grad(), mixed_precision(device):
            last = network.encode(batch["input"].to(device))[0]
        embeddings.append(last.float().mean((2, 3)).cpu()[batch["label"] >= 0])
        labels.append(batch["label"][batch["label"] >= 0])
    features, truth = torch.cat(embeddings).numpy(), torch.cat(labels).numpy()
    if len(set(truth)) < len(task.job.classes):
        return
    spread = features.var(axis=0).sum() + 1e-6
    fitted = LogisticRegression(C=_HEAD_FREEDOM / spread, class_weight="balanced", max_iter=300)
    fitted.fit(features, truth)
    weight, bias = fitted.coef_, fitted.intercept_
    if len(weight) == 1:  # two classes share one row
        weight, bias = np.r_[-weight, weight] / 2, np.r_[-bias, bias] / 2
    network.head[-1].load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
