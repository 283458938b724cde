"""Carrying a model's linear rules over to the network that was fine-tuned from it."""

import numpy as np

from lesionlab.core.types import Array
from lesionlab.model.input_check import InputCheck

_RIDGE = 3.0  # in images' worth of each feature's variance


def refusal_rules(check: InputCheck) -> dict[str, Array]:
    """By reason: weights on the plain appearance, then a bias."""
    weights = check.rejection_rules[:, :-1] @ check.whitening.T
    rules = np.column_stack([weights, check.rejection_rules[:, -1] - weights @ check.centre])
    return dict(zip(check.reasons, rules, strict=True))


def carry_over(rule: Array, old: Array, new: Array) -> Array:
    """The rule that gives the `new` appearances the margins that their `old` ones had.

    It is changed as little as possible, since the images that it refuses are not at hand.
    """
    rule = np.insert(rule, -1, np.zeros(new.shape[1] + 1 - len(rule)))  # it may weigh fewer
    centre, spread = new.mean(axis=0), new.std(axis=0) + 1e-6
    standard, drift = (new - centre) / spread, (old - new) @ rule[:-1]
    gram = standard.T @ standard + _RIDGE * np.eye(len(centre))
    change = np.linalg.solve(gram, standard.T @ drift) / spread
    return rule + np.append(change, drift.mean() - change @ centre)
