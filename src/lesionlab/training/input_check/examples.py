"""The images that the input check is fitted on, varied so that it keys on nothing incidental."""

from collections.abc import Mapping, Sequence
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from lesionlab.core.progress import tracked
from lesionlab.core.types import Array, Image
from lesionlab.features.frame import look_at_frame, plain_appearance
from lesionlab.images.decode import read_image
from lesionlab.images.geometry import shape_of
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.sample import Sample
from lesionlab.training.augmentation import round_field
from lesionlab.training.input_check.rules import fit_input_check
from lesionlab.training.job import Job

_ROUND_SHARE = 0.15
_DEEPEST = 1.2  # past the darkest expected skin, so that it is not at the edge of what was seen


def deepen_skin_tone(image: Image, depth: float) -> Image:
    """Darken as more melanin would, blue most.

    A `depth` of 1 is very dark. A stand-in for real skin.
    """
    return cv2.transform(image, np.diag(np.array([0.55, 0.42, 0.35]) ** depth))


def _vary(
    image: Image, rng: Generator, tints: Array | None, *, surround: bool, wide: bool
) -> Image:
    if tints is not None and rng.random() < 0.5:
        image = cv2.transform(image, np.diag(rng.choice(tints) / (image.mean(axis=(0, 1)) + 1)))
    if surround and rng.random() < _ROUND_SHARE:
        image = (image * round_field(shape_of(image), 0.22, rng)[..., None]).astype(np.uint8)
    if wide:
        cast = np.diag(np.exp(rng.normal(-0.03, 0.06, 3)))
        return deepen_skin_tone(cv2.transform(image, cast), _DEEPEST * rng.random())
    return deepen_skin_tone(image, rng.integers(2) * rng.random())


def fit_check(
    recipe: Recipe,
    job: Job,
    held_appearances: list[Array | None],
    refuse: Mapping[str, Sequence[str]],
) -> tuple[dict[str, Any], dict[str, Array]]:
    has_network = held_appearances[0] is not None
    actions = [*job.prepared.actions, *job.actions][: recipe.feature_step_count()]

    def appearance(sample: Sample) -> Array:
        if not has_network:
            return plain_appearance(look_at_frame(sample.image))
        for action in actions:
            action(sample)
        assert sample.appearance is not None
        return sample.appearance

    def look(path: str, rng: Generator, tints: Array | None) -> tuple[Array, float, Array]:
        decoded = read_image(path, job.prepared.size)
        # Only a network learns to look past a black surround. Wide colours would blunt taught
        # rules, but without those the distance is tight, and would refuse dark skin.
        image = _vary(decoded.image, rng, tints, surround=has_network, wide=not refuse)
        sharpness = look_at_frame(decoded.image).sharpness
        return (
            appearance(Sample(image, decoded.size)),
            sharpness,
            np.array(cv2.mean(decoded.image)[:3]),
        )

    def look_at(paths: Sequence[str], tints: Array | None = None) -> list[Array]:
        cases = zip(paths, rng.spawn(len(paths)), strict=True)
        found = tracked(
            ordered_map(lambda case: look(*case, tints), cases),
            len(paths),
            "Fitting the input check",
            job.progress,
        )
        return [np.array(column) for column in zip(*found, strict=True)]

    rng = np.random.default_rng(job.seed)
    # Sources are drawn alike, so that a small clinic is as much at home as a large one.
    sizes = job.data.table.groupby("source")["source"].transform("size").to_numpy(float)
    rows = rng.choice(
        len(sizes), job.check_images(), replace=False, p=sizes**-0.5 / (sizes**-0.5).sum()
    )
    appearances, sharpness, colours = look_at(list(job.data.table["path"].iloc[rows]))
    groups = job.data.groups[rows]
    if has_network:
        appearances = np.concatenate([appearances, np.array(held_appearances)])
        groups = np.concatenate([groups, job.data.groups[job.holdout]])
    numbers, parts = fit_input_check(
        appearances, sharpness, groups, [look_at(p, colours)[0] for p in refuse.values()]
    )
    return numbers | {"reasons": list(refuse)}, parts
