"""Running the members of a model that was trained on folds, and averaging them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from lesionlab.pipeline.runner import run_steps
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.step import Action


def member_folder(member: int, step: int) -> str:
    """Where a model file keeps the parts of a step."""
    return f"members/{member}/steps/{step}" if member else f"steps/{step}"


def averaging(members: Sequence[Sequence[Action]]) -> Action:
    """Scores and maps are the members' mean. Features and stages are the first member's."""

    def apply(sample: Sample) -> None:
        others = [
            run_steps(actions, replace(sample, features={**sample.features}, notes=[], stages=None))
            for actions in members[1:]
        ]
        samples = [run_steps(members[0], sample), *others]
        for name in ("scores", "evidence", "mask"):
            if (first := getattr(sample, name)) is not None:
                found = [getattr(one, name) for one in samples]
                setattr(sample, name, np.mean([f for f in found if np.shape(f) == first.shape], 0))
        sample.sees_lesion = 2 * sum(one.sees_lesion for one in samples) >= len(samples)

    return apply
