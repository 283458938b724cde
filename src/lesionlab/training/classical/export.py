"""From a fitted estimator to the arrays that `runtime.classical` runs."""

import itertools
from contextlib import suppress
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from lesionlab.core.errors import LesionlabError
from lesionlab.core.types import Array
from lesionlab.runtime.classical import outputs
from lesionlab.runtime.in_memory import InMemory

_CHECKED_ROWS = 100


def export_estimator(fitted: Any, x: Array, y: Array) -> dict[str, Array]:
    """`x` and `y` are what it was fitted on. The arrays are checked against it near those rows."""
    _check(fitted, arrays := _as_arrays(fitted, x, y), x)
    return arrays


def _as_arrays(fitted: Any, x: Array, y: Array) -> dict[str, Array]:
    learners, columns = [fitted], [np.arange(x.shape[1])]
    if isinstance(fitted, BaggingClassifier):
        learners, columns = fitted.estimators_, fitted.estimators_features_
    if isinstance(fitted, DecisionTreeClassifier | RandomForestClassifier | AdaBoostClassifier):
        parts = _trees(fitted)
    elif isinstance(fitted, SVC):
        parts = _kernel(fitted)
    elif isinstance(fitted, GaussianNB):
        parts = {
            "form": "gaussians",
            "centres": fitted.theta_,
            "variances": fitted.var_,
            "priors": fitted.class_prior_,
        }
    elif isinstance(learners[0], KNeighborsClassifier):
        parts = _neighbours(learners[0], columns, x, y)
    else:
        parts = _dense(learners, columns, x.shape[1])
    parts["probabilities"] = not isinstance(fitted, SVC | LinearSVC)
    return {name: np.asarray(value) for name, value in parts.items()}


def export_or_keep(fitted: Any, x: Array, y: Array) -> dict[str, Any]:
    """A user's estimator as arrays, if they give the very same outputs; else as it is."""
    # An SVM's probabilities come from a cross-validation that ignores groups.
    margins = isinstance(fitted, SVC) or not hasattr(fitted, "predict_proba")

    def run(row: Array) -> Array:
        if not margins:
            return fitted.predict_proba(row[None])[0]
        if not hasattr(fitted, "decision_function"):
            return (fitted.classes_ == fitted.predict(row[None])[0]).astype(float)
        found = fitted.decision_function(row[None])[0]
        return found if np.ndim(found) else found * np.array([-0.5, 0.5])

    # Any estimator may lack, or mean something else by, the attributes that the export reads.
    with suppress(AttributeError, TypeError, ValueError, LookupError):
        arrays = _as_arrays(fitted, x, y)
        if all(np.allclose(outputs(arrays, row), run(row), atol=1e-6) for row in _probes(x)):
            return dict(arrays)
    reason = f"this {type(fitted).__name__} cannot be written as plain arrays"
    return {
        "form": np.asarray("estimator"),
        "probabilities": np.asarray(not margins),
        "estimator": InMemory(run, reason),
    }


def _probes(x: Array) -> Array:
    rng = np.random.default_rng(0)
    return rng.choice(x, _CHECKED_ROWS) + rng.normal(0, 0.3, (_CHECKED_ROWS, x.shape[1]))


def _check(fitted: Any, arrays: dict[str, Array], x: Array) -> None:
    probes = _probes(x)
    found = np.stack([outputs(arrays, row) for row in probes])
    agrees = found[np.arange(len(found)), fitted.predict(probes)] >= found.max(axis=1) - 1e-9
    # Identical training rows of two classes are neighbours in no fixed order.
    if agrees.mean() < (0.9 if arrays["form"] == "neighbours" else 1):
        raise LesionlabError(
            "The exported classifier differs from the fitted one; choose another preset."
        )


def _dense(learners: list[Any], columns: list[Array], width: int) -> dict[str, Any]:
    parts: dict[str, Any] = {"form": "dense"}
    if isinstance(first := learners[0], MLPClassifier):
        parts |= {"hidden": first.coefs_[0], "hidden_bias": first.intercepts_[0]}
        weights, bias = first.coefs_[1][None], first.intercepts_[1][None]
    else:
        bias = np.stack([learner.intercept_ for learner in learners])
        weights = np.zeros((len(learners), width, bias.shape[1]))
        for spread, learner, used in zip(weights, learners, columns, strict=True):
            spread[used] = learner.coef_.T
    if bias.shape[1] == 1:  # two classes share one margin
        weights, bias = weights * [-0.5, 0.5], bias * [-0.5, 0.5]
    return parts | {"weights": weights, "bias": bias}


def _kernel(svm: Any) -> dict[str, Any]:
    count = len(svm.classes_)
    owner = np.repeat(np.arange(count), svm.n_support_)
    pairs = list(itertools.combinations(range(count), 2))
    sign = -1 if count == 2 else 1  # scikit-learn turns a two-class margin toward the second class
    return {
        "form": "kernel",
        "vectors": svm.support_vectors_,
        "weights": [
            sign * (svm.dual_coef_[j - 1] * (owner == i) + svm.dual_coef_[i] * (owner == j))
            for i, j in pairs
        ],
        "bias": sign * svm.intercept_,
        "sides": [np.eye(count)[i] - np.eye(count)[j] for i, j in pairs],
        "gamma": 1.0 if svm.kernel == "linear" else svm._gamma,  # with "scale" worked out
        "degree": {"linear": 1, "poly": svm.degree, "rbf": 0}[svm.kernel],
        "offset": svm.coef0 if svm.kernel == "poly" else 0,
    }


def _neighbours(knn: Any, columns: list[Array], x: Array, y: Array) -> dict[str, Any]:
    return {
        "form": "neighbours",
        "vectors": x,
        "labels": y,
        "k": knn.n_neighbors,
        "power": 0 if knn.metric == "cosine" else knn.p,
        "weighted": callable(knn.weights),
        "subspaces": [np.bincount(used, minlength=x.shape[1]).astype(float) for used in columns],
    }


def _trees(fitted: Any) -> dict[str, Any]:
    learners = getattr(fitted, "estimators_", [fitted])
    trees = [learner.tree_ for learner in learners]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]])
    values = [tree.value[:, 0] / len(trees) for tree in trees]
    if isinstance(fitted, AdaBoostClassifier):  # boosted trees cast one weighted vote each
        votes = (
            fitted.estimator_weights_[: len(trees)] / fitted.estimator_weights_[: len(trees)].sum()
        )
        values = [
            vote * np.eye(v.shape[1])[v.argmax(axis=1)]
            for vote, v in zip(votes, values, strict=True)
        ]
    children = []
    for tree, root in zip(trees, roots, strict=True):
        sides = np.column_stack([tree.children_left, tree.children_right])
        children.append(root + np.where(sides < 0, np.arange(tree.node_count)[:, None], sides))
    return {
        "form": "trees",
        "roots": roots,
        "depth": max(tree.max_depth for tree in trees),
        "children": np.concatenate(children),
        "feature": np.concatenate([tree.feature for tree in trees]).clip(0),
        "threshold": np.concatenate([tree.threshold for tree in trees]),
        "values": np.concatenate(values),
    }
