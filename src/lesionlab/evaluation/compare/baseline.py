"""Every method against one baseline, on the images that both have scored."""

from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import TypedDict

import numpy as np

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.figures import PairedDifference
from lesionlab.core.types import Array
from lesionlab.evaluation.report import Evaluation
from lesionlab.metrics.classification import top_class
from lesionlab.metrics.paired import (
    Terms,
    auc_terms,
    holm,
    macro_auc_terms,
    paired_difference,
    share_terms,
)

TESTED = {
    "balanced_accuracy": "balanced accuracy",
    "macro_auc": "macro AUC",
    "cancer_auc": "cancer AUC",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
}


class AgainstBaseline(TypedDict, total=False):
    """A reader has no AUC, so a pair with one has the cancer call's two rates instead."""

    images: int
    balanced_accuracy: PairedDifference
    macro_auc: PairedDifference
    cancer_auc: PairedDifference
    sensitivity: PairedDifference
    specificity: PairedDifference


def find_baseline(given: str, names: Sequence[str]) -> str:
    """A file may be named without its folder or extension."""
    found = [name for name in names if name == given] or [
        name
        for name in names
        if PurePath(name) == PurePath(given)
        or given in (PurePath(name).name, PurePath(name).stem, name.rpartition(": ")[2])
    ]
    if len(found) != 1:
        raise LesionlabError(f"--baseline {given} must be one of the methods: {some(names, 30)}.")
    return found[0]


def against_baseline(
    evaluations: Mapping[str, Evaluation], baseline: str, groups: Array
) -> tuple[dict[str, AgainstBaseline], list[str]]:
    """By method, and notes. Holm's correction runs over every test of every method."""
    found: dict[str, AgainstBaseline] = {}
    theirs, notes, tests = evaluations[baseline], [], []
    for name, ours in evaluations.items():
        if name == baseline:
            continue
        both = ours.scored & theirs.scored
        figures = class_differences(ours, theirs, groups)
        if not both.any() and ours.question and theirs.question:  # a reader of cancer or benign
            both = ours.question.known & theirs.question.known
        if not both.any():
            notes.append(f"{name} and the baseline have scored no image in common.")
        elif (cancer := _cancer(ours, theirs, groups)) is None:
            notes.append(
                f"{name} and the baseline count different classes as cancer; --concerning sets one "
                "list for both."
            )
        else:
            figures |= cancer
        found[name] = {"images": int(both.sum()), **figures}  # type: ignore[typeddict-item]
        tests += [test for test in figures.values() if test["p"] is not None]
    for test, corrected in zip(tests, holm([test["p"] or 0 for test in tests]), strict=True):
        test["p_holm"] = corrected
    return found, notes


def class_differences(
    ours: Evaluation, theirs: Evaluation, groups: Array
) -> dict[str, PairedDifference]:
    """In balanced accuracy and macro AUC, on the images that both have scored."""
    if not (both := ours.scored & theirs.scored).any():
        return {}
    # Two methods may number their classes differently, so one's numbers are the strata of both.
    strata = np.unique(ours.truth[both[ours.scored]], return_inverse=True)[1]
    pairs = [(e.truth[both[e.scored]], e.scores[both[e.scored]]) for e in (ours, theirs)]
    terms = {
        "balanced_accuracy": [share_terms(top_class(s) == truth, strata) for truth, s in pairs]
    }
    if strata.any() and ours.macro_auc is not None and theirs.macro_auc is not None:
        terms["macro_auc"] = [macro_auc_terms(*pair) for pair in pairs]
    return {name: paired_difference(a, b, groups[both]) for name, (a, b) in terms.items()}


def _cancer(
    ours: Evaluation, theirs: Evaluation, groups: Array
) -> dict[str, PairedDifference] | None:
    """None if the two disagree on what is cancer."""
    one, other = ours.question, theirs.question
    if one is None or other is None:
        return {}
    both = one.known & other.known
    if (one.cancer[both] != other.cancer[both]).any():
        return None

    def difference(rows: Array, first: Terms, second: Terms) -> PairedDifference:
        return paired_difference(first, second, groups[rows])

    if one.concern is not None and other.concern is not None:
        if len(set(cancer := one.cancer[both] == 1)) < 2:
            return {}
        areas = (auc_terms(cancer, concern[both]) for concern in (one.concern, other.concern))
        return {"cancer_auc": difference(both, *areas)}
    found = {}
    for name, kind in (("sensitivity", 1), ("specificity", 0)):
        if (rows := both & one.assessed & other.assessed & (one.cancer == kind)).any():
            rates = (share_terms(q.called[rows] == kind, one.cancer[rows]) for q in (one, other))
            found[name] = difference(rows, *rates)
    return found
