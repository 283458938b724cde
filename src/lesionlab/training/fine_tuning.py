"""The recipe that carries on from a stored model."""

from collections.abc import Mapping
from typing import Any

from lesionlab.core.errors import LesionlabError
from lesionlab.model.model import Model
from lesionlab.pipeline.building import Encoder, build_steps, entry_of
from lesionlab.pipeline.recipe import Recipe

_NETWORK_SHAPE = ("step", "encoder", "size", "outline", "trim", "pooling")
_GENTLE = {
    "learning_rate": 3e-4,
    "grow": False,
    "frozen_stride": 8,
    "most_epochs": 0,
    "unpad": True,
}
_DISTILLING = {"retention": 4.0, "learning_rate": 1e-3, "mixup": 0.5, "drop_path": 0, "unpad": True}


def recipe_from(base: Model, options: Mapping[str, Any] | None, encoder: Encoder = None) -> Recipe:
    """The first network of `base` and the steps before it, to be trained gently at full size.

    With an `encoder`, that one is to learn from the old network instead.
    """
    start = len(base.recipe.unfitted_start())
    names = [step.name for step in base.recipe.steps[start:]]
    if names not in (["network"], ["network", "close-up"]):
        raise LesionlabError(
            f"--from needs a model whose only fitted step is a final network; {base.name} is not."
        )
    *entries, network = map(entry_of, base.recipe.steps[: start + 1])
    if network["teachers"] or encoder:  # its other settings suit another kind of run
        network = {key: network[key] for key in _NETWORK_SHAPE}
    if encoder:
        steps = build_steps([*entries, network | _DISTILLING], base.name, options, encoder)
        return Recipe("distilled", "A network that learned from another model's", steps)
    steps = build_steps([*entries, network | _GENTLE], base.name, options)
    return Recipe("fine-tuned", "A network that carries on from another model's", steps)
