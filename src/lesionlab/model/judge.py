"""From what each photo and input says about a lesion to its scores, flag and possible classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from lesionlab.core.softmax import softmax
from lesionlab.core.types import Array
from lesionlab.model.calibration import IMAGE_TYPES, Flag

_FLAGS = ("not_assessed", "below_threshold", "high")


class Finding(NamedTuple):
    """One photo: its calibrated scores from the image alone, and its inputs' `evidence_of`."""

    image_type: str
    scores: Array
    evidence: Array


class Verdict(NamedTuple):
    scores: Array  # for equal priors
    flag: str
    possible: Array  # a boolean for each class; none is true if the model cannot tell


class Basis(NamedTuple):
    """What a verdict rests on."""

    image_types: tuple[str, ...]
    inputs: bool


@dataclass(frozen=True)
class Rule:
    """What held-out lesions with one basis have set."""

    weights: Sequence[float]  # one for each of `terms_of`
    threshold: float | None
    floors: Sequence[float] | None  # the least score at which each class is still possible


def terms_of(findings: Sequence[Finding]) -> tuple[Basis, Array]:
    """Log scores to weigh and add: a row for each image type, then for each input if any is given.

    Photos of one type are averaged, since they mostly repeat each other. A missing input is NaN.
    """
    types = tuple(t for t in ("", *IMAGE_TYPES) if any(f.image_type == t for f in findings))
    terms = [
        np.log([f.scores.clip(1e-300) for f in findings if f.image_type == t]).mean(axis=0)
        for t in types
    ]
    evidence = np.array([finding.evidence for finding in findings])
    counts = np.isfinite(evidence).sum(axis=0)
    if counts.any():
        terms += list(np.nansum(evidence, axis=0) / np.where(counts, counts, np.nan))
    return Basis(types, bool(counts.any())), np.array(terms)


def pooled(terms: Array, weights: Sequence[float] | Array) -> Array:
    """The scores of one lesion's terms, or of a stack of them."""
    return softmax(np.asarray(weights) @ np.nan_to_num(terms))


@dataclass(frozen=True)
class Judge:
    classes: Sequence[str]
    flag: Flag
    rules: Mapping[Basis, Rule]  # each single image type without inputs has one

    def __call__(self, findings: Sequence[Finding]) -> Verdict:
        """Where no rule covers these findings well, the verdicts on parts of them stand too."""
        basis, terms = terms_of(findings)
        rule = self.rules.get(basis)
        complete = rule and rule.floors and rule.threshold is not None and np.isfinite(terms).all()
        parts = [] if complete else [self(part) for part in _parts(basis, findings)]
        if rule is None:
            logs = np.log([part.scores.clip(1e-300) for part in parts])
            scores, flag = softmax(logs.mean(axis=0)), "not_assessed"
        else:
            alone = len(findings) == len(terms) == 1
            scores = findings[0].scores if alone else pooled(terms, rule.weights)
            flag = replace(self.flag, threshold=rule.threshold)(scores, self.classes)
        possible = scores >= (rule.floors if rule and rule.floors else np.inf)
        for part in parts:
            flag, possible = max(flag, part.flag, key=_FLAGS.index), possible | part.possible
        possible[scores.argmax()] = possible.any() or bool(rule and rule.floors)
        return Verdict(scores, flag, possible)


def _parts(basis: Basis, findings: Sequence[Finding]) -> list[list[Finding]]:
    """The photos without their inputs, or else those of each image type."""
    if basis.inputs:
        return [[finding._replace(evidence=finding.evidence[:0]) for finding in findings]]
    if len(basis.image_types) == 1:
        return []
    return [[f for f in findings if f.image_type == name] for name in basis.image_types]
