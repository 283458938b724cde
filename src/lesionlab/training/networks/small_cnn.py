"""The small CNN of `neutrosophic-cnn`."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlab.core.types import Size
from lesionlab.images.geometry import resize
from lesionlab.pipeline.steps.paper_networks import SmallCnn
from lesionlab.training.job import Fit, Job
from lesionlab.training.networks.fitting import train_and_export
from lesionlab.training.networks.hardware import own_randomness
from lesionlab.training.networks.tasks import ImageTask

_CHANNELS = (3, 16, 64)
_HIDDEN = 128
_GRID = 8


class SmallCnnNet(nn.Module):
    def __init__(self, size: Size, class_count: int, dropout: float, *, box: bool) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            *(
                layer
                for narrow, wide in pairwise(_CHANNELS)
                for layer in (
                    nn.Conv2d(narrow, wide, 3, 2, 1, bias=False),
                    nn.MaxPool2d(2),
                    nn.BatchNorm2d(wide),
                    nn.ReLU(),
                )
            )
        )
        self.cell = max(1, min(size) // 16 // _GRID)
        flat = self.flatten(torch.zeros(2, 3, *size)).shape[1]
        self.hidden = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(flat, _HIDDEN), nn.BatchNorm1d(_HIDDEN), nn.ReLU()
        )
        self.scores = nn.Linear(_HIDDEN, class_count)
        self.box = nn.Linear(_HIDDEN, 4) if box else None

    def flatten(self, pixels: Tensor) -> Tensor:
        return functional.avg_pool2d(self.blocks(pixels), self.cell).flatten(1)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        embedding = self.hidden(self.flatten(images.permute(0, 3, 1, 2).float().sub_(128).div_(64)))
        outputs = {"scores": self.scores(embedding), "embedding": embedding}
        if self.box:
            outputs["box"] = 0.1 * self.box(embedding).float() + embedding.new_tensor(
                [0.25, 0.25, 0.75, 0.75]
            )
        return outputs


@own_randomness
def fit_small_cnn(step: SmallCnn, job: Job) -> Fit:
    network = SmallCnnNet(step.size, len(job.classes), step.dropout, box=job.has_masks())
    example = resize(job.example(0)[0].image, step.size)
    (graph,), details = train_and_export(
        network, ImageTask(job, step, masks=job.has_masks()), step, example, step.name
    )
    return Fit(step, {"network": graph}, details)
