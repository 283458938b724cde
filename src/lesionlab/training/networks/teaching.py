"""Training large networks first, and learning from them."""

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
from lesionlab.pipeline.network_steps import SURE_PEAK
from lesionlab.pipeline.steps.network import Network
from lesionlab.training.job import Job
from lesionlab.training.networks.encoders import create_encoder
from lesionlab.training.networks.hardware import choose_device, mixed_precision
from lesionlab.training.networks.lesion_net import MapEncoder, MaskDecoder
from lesionlab.training.networks.loop import Loop
from lesionlab.training.networks.tasks import ImageTask
from lesionlab.training.networks.twins import TwinTask, divergence

_MOST_TIME = 0.4  # the share of the time limit that all teachers together may take
_DROP_PATH = 0.2
_PACES_BY_DEPTH = (0.15, 0.25, 0.4, 0.65, 1.0)
_TAUGHT_SHARE = 0.8  # of the class loss; the labels give the rest


class Teacher(MapEncoder):
    """A large network that scores and outlines, and is never exported."""

    def __init__(
        self, encoder: Any, size: Size, class_count: int, *, outline: bool, pace: float
    ) -> None:
        """The encoder's top learns at `pace` of the rate of the new layers."""
        super().__init__(encoder, size)
        width = encoder.num_features
        self.head = nn.Sequential(nn.LayerNorm(width), output := nn.Linear(width, class_count))
        nn.init.normal_(output.weight, std=0.01)
        self.decoder = MaskDecoder(self.map_widths) if outline else None
        # Low layers know textures that few lesions could not teach again, so they move least.
        depths = np.array_split(list(dict(encoder.named_parameters())), len(_PACES_BY_DEPTH))
        self.paces = {
            f"encoder.{name}": pace * share
            for names, share in zip(depths, _PACES_BY_DEPTH, strict=True)
            for name in names
        }

    def forward(self, images: Tensor) -> dict[str, Tensor]:
        last, maps = self.encode(images)
        outputs = {"mask": self.decoder(maps)} if self.decoder else {}
        return outputs | {"scores": self.head(last.mean((2, 3)))}


class TaughtTask(TwinTask):
    """The student matches a teacher on the very same changed and blended images.

    It also outlines those with neither a true mask nor a base model's outline. It comes last, since
    its outlines of faint lesions in ordinary photos spread over the skin.
    """

    def __init__(self, job: Job, step: Network, teachers: list[nn.Module]) -> None:
        super().__init__(job, step)
        self.teachers = teachers

    def loss(self, outputs: dict[str, Tensor], batch: dict[str, Tensor]) -> Tensor:
        return super().loss(outputs, self.with_lessons(batch))

    def with_lessons(self, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        # One teacher at random has, on average, the gradient of them all, at a share of the cost.
        teacher = self.teachers[int(torch.randint(len(self.teachers), ()))]
        with torch.no_grad(), mixed_precision(batch["input"].device):
            taught = teacher(batch["input"])
        return with_outlines(batch, taught) | {"taught": taught["scores"].float()}

    def class_loss(self, scores: Tensor, batch: dict[str, Tensor]) -> Tensor:
        distance = divergence(scores, batch["taught"]) / len(scores)
        loss = torch.lerp(ImageTask.class_loss(self, scores, batch), distance, _TAUGHT_SHARE)
        return loss + self.twin_loss(scores, batch)


def with_outlines(batch: dict[str, Tensor], taught: dict[str, Tensor]) -> dict[str, Tensor]:
    """The batch with a teacher's outline for each image that has no true mask."""
    if "mask" not in taught:
        return batch
    logits = taught["mask"].float()[:, None]
    logits += (SURE_PEAK - logits.amax((2, 3), keepdim=True)).clamp(min=0) / 2  # as if served
    outlines = functional.interpolate(logits, batch["mask"].shape[1:], mode="bilinear")[:, 0]
    known = batch["has_mask"]
    return batch | {
        "mask": torch.where(known[:, None, None], batch["mask"], 255 * outlines.sigmoid()),
        "has_mask": torch.ones_like(known),
    }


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
        loop = teacher_loop(encoder, number, step, job)
        with job.budget.stopping_on_interrupt():
            loop.run(seconds, f"Training the teacher {name}")
        auc = _holdout_auc(loop, job, step)
        log.info("The teacher %s has a macro AUC of %.3f on the holdout.", name, auc)
        teachers.append(loop.averaged)
        details.append({"encoder": name, "holdout_auc": round(auc, 4)} | loop.details())
    return teachers, details


def teacher_loop(encoder: Any, number: int, step: Network, job: Job) -> Loop:
    # Without the base, whose outlines a teacher should better and not copy.
    own_job = replace(job, seed=job.seed + 1 + number, base=None)
    own, outline = replace(step, grow=False), step.outline and job.has_masks()
    pace = step.teachers[number][1] / step.learning_rate
    return Loop(
        Teacher(encoder, step.size, len(job.classes), outline=outline, pace=pace),
        ImageTask(own_job, own, masks=outline, mixup=own.mixup),
        own,
        choose_device(job.device),
        job.checkpoints / f"teacher-{job.networks_left}-{number}.pt",
        most_epochs=step.teacher_epochs,
    )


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
