"""Exporting a pretrained encoder as it is."""

from dataclasses import replace

from torch import Tensor

from lesionlab.images.geometry import resize
from lesionlab.pipeline.steps.frozen_encoder import FrozenEncoder
from lesionlab.training.job import Fit, Job
from lesionlab.training.networks.encoders import create_encoder
from lesionlab.training.networks.export import export
from lesionlab.training.networks.hardware import own_randomness
from lesionlab.training.networks.lesion_net import MapEncoder, appearance_of


class _Features(MapEncoder):
    def forward(self, images: Tensor) -> dict[str, Tensor]:
        last, maps = self.encode(images)
        return {"embedding": last.mean((2, 3)), "appearance": appearance_of(last, maps)}


@own_randomness
def export_encoder(step: FrozenEncoder, job: Job) -> Fit:
    encoder, name = create_encoder(
        step.encoder, pretrained=step.pretrained, drop_path=0, size=step.size
    )
    graph = export(_Features(encoder, step.size), resize(job.example(0)[0].image, step.size))
    return Fit(replace(step, encoder=name), {"network": graph})
