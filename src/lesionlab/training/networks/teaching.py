"""Learning from other networks' scores: large ones trained first, or the one being fine-tuned."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from lesionlab.core.progress import log
from lesionlab.core.softmax import softmax
from lesionlab.core.types import Array, Size
from lesionlab.metrics.classification import class_statistic
from lesionlab.pipeline.steps.network import Network
from lesionlab.training.job import Job
from lesionlab.training.networks.encoders import create_encoder, fixed_input_size
from lesionlab.training.networks.hardware import choose_device, mixed_precision, place
from lesionlab.training.networks.inheriting import inherit_weights
from lesionlab.training.networks.lesion_net import ImageNetwork, LesionNet
from lesionlab.training.networks.loop import Loop
from lesionlab.training.networks.tasks import ImageTask
from lesionlab.training.networks.twins import TwinTask, divergence

_MOST_TIME = 0.4  # the share of the time limit that all teachers together may take
_DROP_PATH = 0.2
_TAUGHT_SHARE = 0.8  # of the class loss; the labels give the rest


class Teacher(ImageNetwork):
    """Any timm classifier, transformers included, since it is never exported."""

    def __init__(self, encoder: Any, size: Size, class_count: int) -> None:
        super().__init__(encoder)
        self.size = fixed_input_size(encoder) or size
        encoder.reset_classifier(class_count)
        nn.init.normal_(encoder.get_classifier().weight, std=0.01)

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        pixels = self.normalise(images)
        if pixels.shape[2:] != self.size:
            pixels = functional.interpolate(pixels, self.size, mode="bilinear")
        return {"scores": self.encoder(pixels)}


class TaughtTask(TwinTask):
    """The student matches a teacher on the very same changed and blended images."""

    def __init__(self, job: Job, step: Network, teachers: list[nn.Module]) -> None:
        super().__init__(job, step)
        self.teachers = teachers

    def class_loss(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        # One teacher at random has, on average, the gradient of them all, at a share of the cost.
        teacher = self.teachers[int(torch.randint(len(self.teachers), ()))]
        with torch.no_grad(), mixed_precision(scores.device):
            taught = teacher(batch["input"])["scores"].float()
        distance = divergence(scores, taught) / len(scores)
        return torch.lerp(super().class_loss(scores, batch), distance, _TAUGHT_SHARE)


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
            outline=pooled,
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
        with torch.no_grad(), mixed_precision(scores.device):
            taught = self.teacher(batch["input"][rows])["scores"].float()
        return loss + self.weight * divergence(scores[rows][:, self.columns], taught) / len(scores)


def train_teachers(step: Network, job: Job) -> tuple[list[nn.Module], list[dict[str, object]]]:
    """The teachers, and what the model card says of each. They never see the holdout's labels."""
    # All are loaded first, so that missing weights stop the run before any of it is spent.
    encoders = [
        create_encoder(name, pretrained=step.pretrained, drop_path=_DROP_PATH, size=step.size)
        for name, _ in step.teachers
    ]
    seconds = _MOST_TIME * job.budget.left() / job.networks_left / len(encoders)
    teachers, details = [], []
    for number, (encoder, name) in enumerate(encoders):
        own = replace(step, learning_rate=step.teachers[number][1], grow=False)
        loop = Loop(
            Teacher(encoder, step.size, len(job.classes)),
            ImageTask(replace(job, seed=job.seed + 1 + number), own, masks=False, mixup=own.mixup),
            own,
            choose_device(job.device),
            job.checkpoints / f"teacher-{job.networks_left}-{number}.pt",
            most_epochs=step.teacher_epochs,
        )
        with job.budget.stopping_on_interrupt():
            loop.run(seconds, f"Training the teacher {name}")
        auc = _holdout_auc(loop, job, step)
        log.info("The teacher %s has a macro AUC of %.3f on the holdout.", name, auc)
        teachers.append(loop.averaged)
        details.append({"encoder": name, "holdout_auc": round(auc, 4)} | loop.details())
    return teachers, details


def _holdout_auc(loop: Loop, job: Job, step: Network) -> float:
    def scores_of(rows: Array) -> Array:
        samples = [job.example(row)[0] for row in rows]
        inputs = [step.input_of(s.image[step.window(s)])[0] for s in samples]
        with torch.no_grad(), mixed_precision(loop.device):
            outputs = loop.averaged(torch.from_numpy(np.stack(inputs)).to(loop.device))
        return outputs["scores"].float().cpu().numpy()

    rows = job.labelled_rows(holdout=True)
    batches = np.split(rows, range(step.batch_size, len(rows), step.batch_size))
    scores = softmax(np.concatenate([scores_of(batch) for batch in batches]))
    return float(class_statistic(job.labels[rows], scores)(np.ones((1, len(rows))))["macro_auc"][0])
