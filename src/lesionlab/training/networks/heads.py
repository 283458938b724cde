"""Linear heads fitted by logistic regression on a network's pooled features."""

import math

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression
from torch import nn

from lesionlab.core.types import Array
from lesionlab.pipeline.steps.network import ImageTrained
from lesionlab.training.networks.feeding import feed
from lesionlab.training.networks.hardware import choose_device, mixed_precision
from lesionlab.training.networks.lesion_net import LesionNet
from lesionlab.training.networks.loop import Loop
from lesionlab.training.networks.tasks import ImageTask

_HEAD_DRAWS = 500
_HEAD_FREEDOM = 1.0
_EARLY_DRAWS = 10_000
_EARLY_FREEDOM = 0.01
_EARLY_WEIGHT = 0.5  # against 1 for the trained head
# It sees a tenth as many images as the loop did, forward only, so it needs about this much time.
EARLY_TIME_SHARE = 0.04


def fit_head(network: LesionNet, task: ImageTask) -> None:
    """Start the head from the inherited features.

    A short fine-tuning would spend itself on learning new classes' weights from nothing.
    """
    if drawn := _draw(network, task, min(_HEAD_DRAWS, 2 * len(task.rows)), early=False):
        features, labels = drawn
        freedom = _HEAD_FREEDOM / (features.var(axis=0).sum() + 1e-6)
        _load(network.head[-1], *_regress(features, labels, freedom))
        for weight in network.early_head.parameters() if network.early_head else ():
            nn.init.zeros_(weight)  # the new head was fitted to decide alone


def fit_early_head(loop: Loop) -> None:
    """A second opinion, since a long run teaches the last stage its lesions by heart."""
    network, step = loop.averaged, loop.step
    assert isinstance(network, LesionNet) and network.early_head and isinstance(step, ImageTrained)
    unblended = ImageTask(loop.task.job, step, masks=False)
    images_seen = loop.position.batches * step.batch_size
    if drawn := _draw(network, unblended, min(_EARLY_DRAWS, images_seen / 10), early=True):
        features, labels = drawn
        centre, spread = features.mean(axis=0), features.std(axis=0) + 1e-6
        weight, bias = _regress((features - centre) / spread, labels, _EARLY_FREEDOM)
        weight = _EARLY_WEIGHT * weight / spread
        _load(network.early_head, weight, _EARLY_WEIGHT * bias - weight @ centre)


def _draw(
    network: LesionNet, task: ImageTask, count: float, *, early: bool
) -> tuple[Array, Array] | None:
    """Features and labels of augmented images; None if a class is missing, or after Ctrl-C."""
    device = choose_device(task.job.device)
    network.to(device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
    features, labels = [], []
    orders = [(number, 1.0) for number in range(math.ceil(count / task.batch_size))]
    for batch in feed(task, orders, device):
        if task.job.budget.stop.is_set():
            return None
        with torch.no_grad(), mixed_precision(device):
            last, maps = network.encode(batch["input"])
        labelled = batch["label"] >= 0
        features.append((maps[-2] if early else last).float().mean((2, 3))[labelled].cpu())
        labels.append(batch["label"][labelled].cpu())
    truth = torch.cat(labels).numpy()
    complete = len(set(truth)) == len(task.job.classes)
    return (torch.cat(features).numpy(), truth) if complete else None


def _regress(features: Array, labels: Array, freedom: float) -> tuple[Array, Array]:
    fitted = LogisticRegression(C=freedom, class_weight="balanced", max_iter=300)
    fitted.fit(features, labels)
    weight, bias = fitted.coef_, fitted.intercept_
    if len(weight) == 1:  # two classes share one row
        return np.r_[-weight, weight] / 2, np.r_[-bias, bias] / 2
    return weight, bias


def _load(layer: nn.Module, weight: Array, bias: Array) -> None:
    layer.load_state_dict({"weight": torch.tensor(weight), "bias": torch.tensor(bias)})
