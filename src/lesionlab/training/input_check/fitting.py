"""Fitting the input check, and the rule for the image type, on varied training images."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from lesionlab.core.progress import tracked
from lesionlab.core.types import Array
from lesionlab.features.frame import Frame, look_at_frame, plain_appearance
from lesionlab.images.decode import read_image
from lesionlab.model.calibration import type_features
from lesionlab.model.input_check import LEAST_COLOUR
from lesionlab.parallel.threads import ordered_map
from lesionlab.pipeline.network_steps import TrimmedImageStep
from lesionlab.pipeline.recipe import Recipe
from lesionlab.pipeline.runner import run_steps, sample_of
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action
from lesionlab.pipeline.steps.network import Network
from lesionlab.training.held_out import HeldOut
from lesionlab.training.input_check.examples import vary
from lesionlab.training.input_check.image_type import fit_type_rule
from lesionlab.training.input_check.inheriting import carry_over, refusal_rules
from lesionlab.training.input_check.rules import (
    fit_appearance_rules,
    frame_limits,
    second_lesion_limit,
)
from lesionlab.training.job import Job


@dataclass(frozen=True)
class _Look:
    """One image: `frame` and `colour` as it is, and the rest after it was varied."""

    frame: Frame
    colour: Array
    appearance: Array
    features: Array  # the `type_features`, which begin with the appearance
    old_features: Array | None  # to the model that was fine-tuned


@dataclass
class _Looker:
    job: Job
    actions: list[Action] | None  # None for a model without a network
    has_rules: bool

    def __post_init__(self) -> None:
        self.rng = np.random.default_rng(self.job.seed)

    def look_at(self, paths: Sequence[str], tints: Array | None, base: list[Action]) -> list[_Look]:
        cases = zip(paths, self.rng.spawn(len(paths)), strict=True)
        looks = ordered_map(lambda case: self._look(*case, tints, base), cases)
        return list(tracked(looks, len(paths), "Fitting the input check", self.job.progress))

    def _look(self, path: str, rng: Generator, tints: Array | None, base: list[Action]) -> _Look:
        decoded = read_image(path, self.job.prepared.size)
        # Only a network learns to look past a surround. Wide colours would blunt taught rules,
        # but without those the distance is tight, and would refuse dark skin.
        image = vary(
            decoded.image, rng, tints, surround=bool(self.actions), wide=not self.has_rules
        )

        frame = look_at_frame(decoded.image)
        if frame.colour < LEAST_COLOUR:  # a colour cast would make grey itself look unusual
            image = np.dstack([image[..., 1]] * 3)

        def through(actions: list[Action]) -> Sample:
            return run_steps(actions, sample_of(replace(decoded, image=image)))

        if self.actions:
            appearance, features = (
                (sample := through(self.actions)).appearance,
                type_features(sample),
            )
        else:
            appearance = features = plain_appearance(look_at_frame(image))
        assert appearance is not None and features is not None
        return _Look(
            frame.without_pixels(),
            np.array(cv2.mean(decoded.image)[:3]),
            appearance,
            features,
            type_features(through(base)) if base else None,
        )


def fit_check(
    recipe: Recipe, job: Job, held: Sequence[HeldOut], refuse: Mapping[str, Sequence[str]]
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The manifest's `input_check`, and the parts."""
    has_network = held[0].appearance is not None
    actions = [*job.prepared.actions, *job.actions][: recipe.feature_step_count()]
    base = None if job.distils else job.base  # another encoder's features mean something else
    old_rules = refusal_rules(base.check) if base else {}
    old_rules = {reason: rule for reason, rule in old_rules.items() if reason not in refuse}
    old_type_rule = base.type_rule if base else None
    inherits = old_rules or old_type_rule is not None
    looker = _Looker(job, actions if has_network else None, bool(refuse or old_rules))
    # Sources are drawn alike, so that a small clinic is as much at home as a large one.
    sizes = job.data.table.groupby("source")["source"].transform("size").to_numpy(float)
    rows = looker.rng.choice(
        len(sizes), job.check_images(), replace=False, p=sizes**-0.5 / (sizes**-0.5).sum()
    )
    looks = looker.look_at(
        list(job.data.table["path"].iloc[rows]),
        None,
        base.feature_actions() if base and inherits else [],
    )
    new, old = np.array([k.features for k in looks]), np.array([k.old_features for k in looks])
    features, width = new, len(looks[0].appearance)
    if has_network:
        features = np.concatenate([new, np.array([seen.type_features for seen in held])])
        rows = np.concatenate([rows, np.flatnonzero(job.holdout)])
    colours = np.array([look.colour for look in looks])
    numbers, parts = fit_appearance_rules(
        features[:, :width],
        job.data.groups[rows],
        {
            reason: np.array([look.appearance for look in looker.look_at(paths, colours, [])])
            for reason, paths in refuse.items()
        },
        {
            reason: carry_over(rule, old[:, :width], new[:, :width])
            for reason, rule in old_rules.items()
        },
    )
    parts = {f"check/{name}": part for name, part in parts.items()}
    if has_network and (rule := fit_type_rule(features, job.image_types[rows])) is not None:
        parts["image_type"] = rule
    elif old_type_rule is not None:
        parts["image_type"] = carry_over(old_type_rule, old, new).astype(np.float32)

    outlined = any(isinstance(step, Network) and step.outline for step in recipe.steps)
    unpads = any(isinstance(step, TrimmedImageStep) and step.unpad for step in recipe.steps)
    frames = [look.frame for look in looks]
    seconds = [seen.second_region for seen in held] if outlined else [f.second_spot for f in frames]
    numbers |= frame_limits(frames, unpads=unpads)
    return numbers | {
        "needs_lesion": outlined,
        "largest_second": second_lesion_limit(seconds),
    }, parts
