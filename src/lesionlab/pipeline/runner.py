"""The one way from a decoded image to a Sample, and through steps."""

from collections.abc import Iterable, Mapping

from lesionlab.images.decode import Decoded
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action


def sample_of(
    decoded: Decoded,
    metadata: Mapping[str, str] | None = None,
    *,
    views: int = 1,
    stages: bool = False,
) -> Sample:
    return Sample(
        decoded.image,
        decoded.size,
        metadata or {},
        views=views,
        notes=list(decoded.notes),
        stages={"input": decoded.image} if stages else None,
    )


def run_steps(actions: Iterable[Action], sample: Sample) -> Sample:
    for action in actions:
        action(sample)
    return sample
