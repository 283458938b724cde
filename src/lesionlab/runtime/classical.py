"""Running exported classical classifiers from their arrays, one example at a time.

Each form returns what the fitted estimator's `predict_proba` or `decision_function` does.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from lesionlab.core.softmax import softmax
from lesionlab.core.types import Array

Arrays = Mapping[str, Any]

_PROBABILITY_FLOOR = 0.02  # a leaf or a lone neighbour that says "never" has not seen enough


def log_scores(parts: Arrays, features: Array) -> Array:
    """Scores on a log scale, which is what calibration takes."""
    found = outputs(parts, (features - parts["mean"]) / parts["scale"])
    return np.log(found + _PROBABILITY_FLOOR) if parts["probabilities"] else found


def outputs(parts: Arrays, standardised: Array) -> Array:
    return _FORMS[str(parts["form"])](parts, standardised)


def _dense(parts: Arrays, x: Array) -> Array:
    """The mean of linear learners, after an optional hidden layer."""
    if "hidden" in parts:
        x = np.maximum(x @ parts["hidden"] + parts["hidden_bias"], 0)
    logits = x @ parts["weights"] + parts["bias"]
    return (softmax(logits) if parts["probabilities"] else logits).mean(axis=0)


def _kernel(parts: Arrays, x: Array) -> Array:
    """One-against-one votes, with the summed margins to break ties."""
    vectors, gamma, degree = parts["vectors"], parts["gamma"], parts["degree"]
    if degree:
        kernel = (gamma * (vectors @ x) + parts["offset"]) ** degree
    else:
        kernel = np.exp(-gamma * ((vectors - x) ** 2).sum(axis=1))
    margins, sides = parts["weights"] @ kernel + parts["bias"], parts["sides"]
    if len(margins) == 1:
        return margins @ sides / 2
    confidence = margins @ sides
    return (np.where(margins >= 0, 1, -1)[:, None] == sides).sum(axis=0) + confidence / (
        3 * (np.abs(confidence) + 1)
    )


def _neighbours(parts: Arrays, x: Array) -> Array:
    vectors, power = parts["vectors"], parts["power"]
    if power:
        distances = (parts["subspaces"] @ (np.abs(vectors - x) ** power).T) ** (1 / power)
    else:
        distances = (
            1 - (vectors @ x / (np.linalg.norm(vectors, axis=1) * np.linalg.norm(x) + 1e-300))[None]
        )
    nearest = np.argpartition(distances, parts["k"] - 1, axis=1)[:, : parts["k"]]
    near = np.take_along_axis(distances, nearest, axis=1)
    weights = inverse_square(near) if parts["weighted"] else np.ones_like(near)
    weights = weights / weights.sum()
    return np.bincount(parts["labels"][nearest].ravel(), weights.ravel(), parts["labels"].max() + 1)


def inverse_square(distances: Array) -> Array:
    return 1 / (distances**2 + 1e-9)


def _trees(parts: Arrays, x: Array) -> Array:
    """All trees descend together; a leaf is its own child."""
    x, nodes = x.astype(np.float32), parts["roots"]
    for _ in range(min(int(parts["depth"]), len(parts["children"]))):
        nodes = parts["children"][
            nodes, (x[parts["feature"][nodes]] > parts["threshold"][nodes]).astype(int)
        ]
    return parts["values"][nodes].sum(axis=0)


def _gaussians(parts: Arrays, x: Array) -> Array:
    variances = parts["variances"]
    return softmax(
        np.log(parts["priors"])
        - ((x - parts["centres"]) ** 2 / variances + np.log(variances)).sum(axis=1) / 2
    )


_FORMS = {
    "dense": _dense,
    "kernel": _kernel,
    "neighbours": _neighbours,
    "trees": _trees,
    "gaussians": _gaussians,
    "estimator": lambda parts, x: parts["estimator"](x),
}
