"""Learning from a stored model's network, while fine-tuning it or in another encoder."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlab.pipeline.steps.network import Network
from lesionlab.training.job import Job
from lesionlab.training.networks.encoders import create_encoder
from lesionlab.training.networks.hardware import choose_device, mixed_precision, place
from lesionlab.training.networks.inheriting import inherit_weights
from lesionlab.training.networks.lesion_net import LesionNet
from lesionlab.training.networks.teaching import with_outlines
from lesionlab.training.networks.twins import TwinTask, divergence

_HINTED_STAGES = 2  # the deepest ones
_HINT_WEIGHT = 2.0  # against the teacher's scores


class RetainingTask(TwinTask):
    """On images that the old network learned, its scores are kept, so that less is forgotten."""

    def __init__(self, job: Job, step: Network, shared: list[str]) -> None:
        super().__init__(job, step)
        assert job.base
        self.columns, self.weight = [job.classes.index(name) for name in shared], step.retention
        old = next(s for s in job.base.recipe.steps if isinstance(s, Network))
        pooled = old.outline and old.pooling == "lesion"
        self.teacher = LesionNet(
            create_encoder(old.encoder, pretrained=False, drop_path=0, size=old.size)[0],
            old.size,
            len(shared),
            outline=old.outline if job.distils else pooled,
            dropout=0,
            frozen_stride=0,
            lesion_pooling=pooled,
        )
        inherit_weights(self.teacher, job.base, shared, old.size)
        place(self.teacher, choose_device(job.device)).eval()

    def class_loss(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        loss, rows = super().class_loss(scores, batch), batch["learned"] & batch["allowed"].any(1)
        if not rows.any():
            return loss
        distance = divergence(scores[rows][:, self.columns], self.old_scores(batch, rows))
        return loss + self.weight * distance / len(scores)

    def old_scores(self, batch: dict[str, Tensor], rows: Tensor) -> Tensor:
        with torch.no_grad(), mixed_precision(rows.device):
            return self.teacher(batch["input"][rows])["scores"].float()


class DistillingTask(RetainingTask):
    """The new encoder also learns to predict the old one's feature maps (hints), and its outlines.

    A few scores say little about an image, and a run on a CPU sees few images.
    """

    def __init__(self, job: Job, step: Network, shared: list[str], student: LesionNet) -> None:
        super().__init__(job, step, shared)
        if self.teacher.decoder:
            self.outliner = None
        widths = zip(student.map_widths[::-1], self.teacher.map_widths[::-1], strict=False)
        # In the student, so that they train and resume with it. No output needs them.
        self.hints = student.hints = nn.ModuleList(
            nn.Conv2d(ours, theirs, 1) for ours, theirs in list(widths)[:_HINTED_STAGES]
        )

    def loss(self, outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
        with torch.no_grad(), mixed_precision(batch["input"].device):
            last, maps = self.teacher.encode(batch["input"])
            taught = self.teacher.outputs_of(last, maps)
        lessons = with_outlines(batch, taught) | {"taught": taught["scores"].float()}
        hinted = _HINT_WEIGHT * self.hint_loss(outputs, maps)
        return super().loss(outputs, lessons) + self.weight * hinted

    def hint_loss(self, outputs: dict[str, Tensor], maps: list[Tensor]) -> Tensor:
        """The share of the variance in the teacher's `maps` that the student's do not explain."""
        errors = []
        for n, (hint, theirs) in enumerate(zip(self.hints, reversed(maps), strict=False)):
            ours = hint(_standardised(outputs[f"stage {n}"]))
            wanted = functional.adaptive_avg_pool2d(_standardised(theirs), ours.shape[2:])
            errors.append(functional.mse_loss(ours, wanted))
        return sum(errors, torch.zeros(())) / _HINTED_STAGES  # some encoders name no stages

    def old_scores(self, batch: dict[str, Tensor], rows: Tensor) -> Tensor:
        return batch["taught"][rows]


def _standardised(maps: Tensor) -> Tensor:
    return functional.batch_norm(maps.float(), None, None, training=True)
