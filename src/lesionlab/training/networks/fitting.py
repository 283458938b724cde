"""Fitting the `network` step, and what every network's fitting shares."""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from torch import nn

from lesionlab.core.classes import find_class
from lesionlab.core.files import replacing
from lesionlab.core.progress import log
from lesionlab.core.types import Array
from lesionlab.images.geometry import resize
from lesionlab.parallel.threads import usable_cores
from lesionlab.pipeline.network_steps import GradientTrained
from lesionlab.pipeline.steps.close_up import CloseUp
from lesionlab.pipeline.steps.network import Network
from lesionlab.runtime.graph import open_graph
from lesionlab.runtime.in_memory import InMemory
from lesionlab.training.job import Fit, Job
from lesionlab.training.networks.encoders import create_encoder, fixed_input_size, timm_name
from lesionlab.training.networks.export import export
from lesionlab.training.networks.hardware import choose_device, own_randomness
from lesionlab.training.networks.heads import fit_head
from lesionlab.training.networks.inheriting import inherit_weights
from lesionlab.training.networks.lesion_net import LesionNet
from lesionlab.training.networks.loop import Loop
from lesionlab.training.networks.planning import plan
from lesionlab.training.networks.retaining import DistillingTask, RetainingTask
from lesionlab.training.networks.tasks import Task
from lesionlab.training.networks.teaching import TaughtTask, train_teachers
from lesionlab.training.networks.twins import TwinTask

Exporter = Callable[[nn.Module, Array], bytes | InMemory]


@own_randomness
def fit_network(step: Network, job: Job) -> Fit:
    if isinstance(step, CloseUp) and job.example(0)[0].mask is None:
        step = replace(step, outline=False)  # it must not learn on crops that it will never get
    masks = step.outline and job.has_masks()
    step, inherits = plan(step, job), None if job.distils else job.base
    encoder, name = create_encoder(
        step.encoder,
        pretrained=step.pretrained and not inherits,
        drop_path=step.drop_path,
        size=step.size,
    )
    outline = step.outline if job.base else masks
    step = replace(
        step,
        encoder=name,
        outline=outline,
        frozen_stride=step.frozen_stride if step.pretrained else 0,
        grow=step.grow and not fixed_input_size(encoder),
    )
    network = LesionNet(
        encoder,
        step.size,
        len(job.classes),
        outline=outline,
        dropout=step.dropout,
        frozen_stride=step.frozen_stride,
        lesion_pooling=step.pooling == "lesion",
    )
    if inherits:
        inherit_weights(network, inherits, job.classes, step.size)
    example = resize(job.example(0)[0].image, step.size)
    task = TwinTask(job, step)
    known = [name for name in job.classes if job.base and find_class(name, job.base.classes)]
    if inherits and known != job.classes:
        fit_head(network, task)
    if step.retention and len(known) > 1:
        if job.distils:
            task = DistillingTask(job, step, known, network)
        elif job.learned.any():
            task = RetainingTask(job, step, known)
    taught_by = {}
    if step.teachers:
        teachers, taught_by["teachers"] = train_teachers(step, job)
        task = TaughtTask(job, step, teachers)
        # By name, since a model file holds no paths.
        step = replace(step, teachers=tuple((timm_name(t), rate) for t, rate in step.teachers))
    (graph,), details = train_and_export(network, task, step, example, name)
    fit = Fit(step, {"network": graph}, details | taught_by)
    if not step.int8:
        return fit
    # Only now, since it imports ONNX Runtime, whose telemetry the export has turned off.
    from lesionlab.training.networks.quantising import in_int8

    return in_int8(fit, job)


def train_and_export(
    network: nn.Module,
    task: Task,
    step: GradientTrained,
    example: Array,
    name: str,
    snapshots: tuple[float, ...] = (1.0,),
    exporter: Exporter = export,
) -> tuple[list[Any], dict[str, object]]:
    """Train within this network's share of the time; export at each of `snapshots` of the run."""
    job = task.job
    loop, seconds = start_loop(network, task, step, example, len(snapshots), exporter)
    graphs: list[Any] = []
    with job.budget.stopping_on_interrupt():
        for until in snapshots:
            kept = loop.checkpoint.with_suffix(f".{until}.onnx")
            if until < 1 and kept.exists():
                graphs.append(kept.read_bytes())
                continue
            loop.run(seconds, f"Training {name}", until)
            graphs.append(exporter(loop.averaged, example))
            loop.skip_pause()
            if until < 1 and not job.budget.stop.is_set():
                with replacing(kept) as temporary:
                    temporary.write_bytes(graphs[-1])
    return graphs, loop.details()


def start_loop(
    network: nn.Module,
    task: Task,
    step: GradientTrained,
    example: Array,
    exports: int = 1,
    exporter: Exporter = export,
) -> tuple[Loop, float]:
    """The loop, and the seconds that it may run."""
    job = task.job
    loop = Loop(
        network,
        task,
        step,
        choose_device(job.device),
        job.checkpoints / f"network-{job.networks_left}.pt",
        step.most_epochs if isinstance(step, Network) else 0,
    )
    seconds = 0.0
    closing = exports * _rehearse_closing(
        partial(exporter, network),
        example,
        job.rows_to_score() * (3 if isinstance(step, Network) and step.int8 else 1)
        + job.check_images() * (2 if job.base else 1)
        + job.images_to_refuse,
    )
    if job.budget.seconds:
        job.closing_seconds += closing
        # Networks still to come are taken to close as slowly as this one.
        spare = job.budget.left() - job.closing_seconds - (job.networks_left - 1) * closing
        seconds = spare / job.networks_left
        if spare < 0.1 * job.budget.seconds:
            log.warning(
                "Reading and export take most of the time limit; allow more for a better model."
            )
    job.networks_left -= 1
    return loop, seconds


def _rehearse_closing(
    export: Callable[[Array], bytes | InMemory], example: Array, holdout_count: int
) -> float:
    """Time the export and the holdout pass.

    An encoder that cannot be exported fails here, early.
    """
    start = time.monotonic()
    graph = open_graph(export(example))
    graph(example)
    exported = time.monotonic()
    for _ in range(3):
        graph(example)
    per_image = (time.monotonic() - exported) / 3 + 0.004
    return exported - start + holdout_count * per_image / usable_cores()
