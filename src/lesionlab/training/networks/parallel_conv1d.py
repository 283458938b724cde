"""The network of `edge-color-texture`, and its fitting with early stopping."""

import copy

import numpy as np
import torch
from torch import Tensor, nn

from lesionlab.core.types import Array
from lesionlab.datasets.partition import partition
from lesionlab.pipeline.steps.paper_networks import ParallelConv1d
from lesionlab.training.job import Fit, Job
from lesionlab.training.networks.export import export
from lesionlab.training.networks.fitting import start_loop
from lesionlab.training.networks.hardware import own_randomness
from lesionlab.training.networks.tasks import Task

_BRANCHES = ((1, 1), (3, 1), (5, 2), (7, 3))  # kernel and stride
_GROUP_WIDTH, _JOINT_WIDTH = 64, 128
_CHECKS = 40


class _Group(nn.Module):
    def __init__(self, channels: int, filters: int, *, same: bool, dropout: float) -> None:
        super().__init__()
        self.branches = nn.ModuleList(
            nn.Conv1d(channels, filters, kernel, stride, kernel // 2 if same else 0)
            for kernel, stride in _BRANCHES
        )
        pooled = filters * len(_BRANCHES)
        self.dense = nn.Sequential(
            nn.BatchNorm1d(pooled), nn.Dropout(dropout), nn.Linear(pooled, _GROUP_WIDTH), nn.ReLU()
        )

    def forward(self, matrix: Tensor) -> Tensor:
        return self.dense(
            torch.cat([branch(matrix).amax(dim=2).relu() for branch in self.branches], dim=1)
        )


class ParallelConv1dNet(nn.Module):
    """Groups A and B slide along the 256 bins; C and D, on the transpose, along the rows."""

    mean: Tensor
    deviation: Tensor

    def __init__(self, examples: Array, class_count: int, step: ParallelConv1d) -> None:
        super().__init__()
        roots = torch.from_numpy(examples).sqrt()
        self.register_buffer("mean", roots.mean(0))
        self.register_buffer("deviation", roots.std(0, correction=0) + 0.01)
        self.groups = nn.ModuleList(
            _Group(channels, step.filters, same=same, dropout=step.dropout)
            for channels in examples.shape[1:]
            for same in (True, False)
        )
        self.joint = nn.Sequential(nn.Linear(4 * _GROUP_WIDTH, _JOINT_WIDTH), nn.ReLU())
        self.output = nn.Sequential(
            nn.Dropout(step.dropout), nn.Linear(4 * _GROUP_WIDTH + _JOINT_WIDTH, class_count)
        )

    def forward(self, matrix: Tensor) -> dict[str, Tensor]:
        matrix = (matrix.sqrt() - self.mean) / self.deviation
        views = (matrix, matrix, matrix.transpose(1, 2), matrix.transpose(1, 2))
        first = torch.cat(
            [group(view) for group, view in zip(self.groups, views, strict=True)], dim=1
        )
        return {"scores": self.output(torch.cat([first, self.joint(first)], dim=1))}


class _MatrixTask(Task):
    def examples(
        self, rows: Array, done: float, rng: np.random.Generator
    ) -> list[dict[str, Array]]:
        return [{"input": _matrix(self.job, row)} | self.label_of(row) for row in rows]


def _matrix(job: Job, row: int) -> Array:
    return job.example(row)[0].features["matrix"]


@own_randomness
def fit_parallel_conv1d(step: ParallelConv1d, job: Job) -> Fit:
    # Early stopping is a kind of training, so it gets rows of its own and not the holdout.
    rows = job.labelled_rows(holdout=False)
    watched = partition(job.labels[rows], job.data.groups[rows], [0.9, 0.1], job.seed) == 1
    learned = rows[~watched] if len(set(job.labels[rows[~watched]])) == len(job.classes) else rows
    checked = rows[watched][:2000] if watched.any() else rows
    examples = np.stack([_matrix(job, row) for row in learned[:: len(learned) // 1000 + 1]])
    network = ParallelConv1dNet(examples, len(job.classes), step)
    loop, seconds = start_loop(network, _MatrixTask(job, step, learned), step, examples[0])

    inputs = torch.from_numpy(np.stack([_matrix(job, row) for row in checked])).to(loop.device)
    labels = torch.from_numpy(job.labels[checked])
    weights = 1 / labels.bincount(minlength=len(job.classes)).clamp(min=1)
    best, best_loss, waited = loop.averaged, np.inf, 0
    with job.budget.stopping_on_interrupt():
        for check in range(1, _CHECKS + 1):
            if loop.position.done >= check / _CHECKS and check < _CHECKS:
                continue
            loop.run(seconds, f"Training {step.name}", check / _CHECKS)
            with torch.no_grad():
                loss = float(
                    nn.functional.cross_entropy(
                        loop.averaged(inputs)["scores"].cpu(), labels, weights
                    )
                )
            best, best_loss, waited = (
                (copy.deepcopy(loop.averaged), loss, 0)
                if loss < best_loss
                else (best, best_loss, waited + 1)
            )
            if waited >= step.patience or job.budget.stop.is_set():
                break
    return Fit(step, {"network": export(best, examples[0])}, loop.details())
