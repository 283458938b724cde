"""The stacked networks of `fuzzy-gc-scnn`."""

from dataclasses import replace

import torch

from lesionlab.images.geometry import resize
from lesionlab.pipeline.steps.paper_networks import NetworkStack
from lesionlab.training.job import Fit, Job
from lesionlab.training.networks.encoders import create_encoder
from lesionlab.training.networks.fitting import train_and_export
from lesionlab.training.networks.hardware import own_randomness
from lesionlab.training.networks.lesion_net import LesionNet
from lesionlab.training.networks.tasks import ImageTask


@own_randomness
def fit_network_stack(step: NetworkStack, job: Job) -> Fit:
    # All are loaded first, so that missing weights stop the run before any of it is spent.
    encoders = [
        create_encoder(name, pretrained=step.pretrained, drop_path=0, size=step.size)
        for name in step.encoders
    ]
    example = resize(job.example(0)[0].image, step.size)
    snapshots = tuple(1 - 0.25 * n for n in reversed(range(step.sub_models)))
    graphs, runs = [], []
    for encoder, name in encoders:
        torch.manual_seed(job.seed)
        network = LesionNet(
            encoder,
            step.size,
            len(job.classes),
            outline=False,
            dropout=step.dropout,
            frozen_stride=step.frozen_stride if step.pretrained else 0,
            dense=step.dense,
        )
        exported, details = train_and_export(
            network, ImageTask(job, step, masks=False), step, example, name, snapshots
        )
        graphs += exported
        runs.append(details)
    parts = {f"network-{n}": graph for n, graph in enumerate(graphs)}
    return Fit(
        replace(step, encoders=tuple(name for _, name in encoders)), parts, {"networks": runs}
    )
