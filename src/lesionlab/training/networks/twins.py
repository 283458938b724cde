"""Showing a network each lesion twice, so that its scores do not depend on the view."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from lesionlab.core.types import Array
from lesionlab.pipeline.steps.network import Network
from lesionlab.training.job import Job
from lesionlab.training.networks.tasks import ImageTask

_TEMPERATURE = 2.0
# The share of twins that are a dermoscopic and an ordinary photo, if both exist.
_ACROSS_TYPES = 0.5


class TwinTask(ImageTask):
    """With `consistency`, a batch's second half shows the lesions of its first half again.

    Two views of one image teach each other. Dermoscopy teaches the ordinary photo of its lesion.
    """

    def __init__(self, job: Job, step: Network) -> None:
        super().__init__(
            job, step, masks=step.outline, mixup=step.mixup, mask_weight=step.mask_weight
        )
        self.consistency = step.consistency
        types, lesions = job.image_types[self.rows], job.data.lesions[self.rows]
        dermoscopy, photo = (
            dict(zip(lesions[types == name], self.rows[types == name], strict=True))
            for name in ("dermoscopic", "clinical")
        )
        self._both = {
            row: (dermoscopy[lesion], photo[lesion])
            for row, lesion in zip(self.rows, lesions, strict=True)
            if lesion in dermoscopy and lesion in photo
        }

    def examples(
        self, rows: Array, done: float, rng: np.random.Generator
    ) -> list[dict[str, Array]]:
        if not self.consistency:
            return super().examples(rows, done, rng)
        chosen = rng.choice(rows, len(rows) // 2, replace=False)
        twins = np.array(
            [
                self._both.get(row, (row, row)) if rng.random() < _ACROSS_TYPES else (row, row)
                for row in chosen
            ]
        )
        # Both halves are blended alike, while each image's own changes come from a new generator.
        state = rng.bit_generator.state
        first = super().examples(twins[:, 0], done, rng)
        rng.bit_generator.state = state
        second = super().examples(twins[:, 1], done, rng)
        for one, other, (row, twin) in zip(first, second, twins, strict=True):
            alike = one["allowed"].any() and (one["allowed"] == other["allowed"]).all()
            one["follows"], other["follows"] = np.array(alike and row == twin), np.array(alike)
            other["learned"] = np.array(False)  # the old network teaches it through its twin
        return first + second

    def class_loss(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        return super().class_loss(scores, batch) + self.twin_loss(scores, batch)

    def twin_loss(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor | float:
        if not self.consistency:
            return 0.0
        own = scores.detach()
        # Chosen without indexing, which would make the processor wait for a GPU.
        twins = torch.where(batch["follows"][:, None], own.roll(len(own) // 2, 0), own)
        return self.consistency * divergence(scores, twins) / len(scores)


def divergence(scores: Tensor, taught: Tensor) -> Tensor:
    """How far softened scores are from those that teach them, summed over the rows."""
    ours, theirs = (functional.log_softmax(s / _TEMPERATURE, dim=1) for s in (scores, taught))
    return functional.kl_div(ours, theirs, reduction="sum", log_target=True) * _TEMPERATURE**2
