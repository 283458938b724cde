"""Starting a class head by logistic regression on a network's pooled features."""

import math

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from lesionlab.core.types import Array
from lesionlab.datasets.label_sets import single_classes
from lesionlab.training.networks.feeding import feed
from lesionlab.training.networks.hardware import choose_device, mixed_precision, place
from lesionlab.training.networks.lesion_net import LesionNet
from lesionlab.training.networks.tasks import ImageTask

_DRAWS = 500


def fit_head(network: LesionNet, task: ImageTask) -> None:
    """Start the head from the inherited features, unless some class was never drawn.

    A short fine-tuning would spend itself on learning new classes' weights from nothing.
    """
    features, labels = _draw(network, task)
    if len(set(labels)) < len(task.job.classes):
        return
    fitted = LogisticRegression(
        C=1 / (features.var(axis=0).sum() + 1e-6), class_weight="balanced", max_iter=300
    ).fit(features, labels)
    weight, bias = fitted.coef_, fitted.intercept_
    if len(weight) == 1:  # two classes share one row
        weight, bias = np.r_[-weight, weight] / 2, np.r_[-bias, bias] / 2
    network.head[-1].load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})


def _draw(network: LesionNet, task: ImageTask) -> tuple[Array, Array]:
    """Features and classes of augmented images."""
    device = choose_device(task.job.device)
    place(network, device, fast=False).eval()
    count = math.ceil(min(_DRAWS, 2 * len(task.rows)) / task.batch_size)
    features, allowed = [], []
    for batch in feed(task, [(number, 1.0) for number in range(count)], device):
        with torch.no_grad(), mixed_precision(device):
            features.append(network(batch["input"])["embedding"].float().cpu())
        allowed.append(batch["allowed"].cpu())
    labels = single_classes(torch.cat(allowed).numpy())
    return torch.cat(features).numpy()[labels >= 0], labels[labels >= 0]
