"""How much each image type and each input counts, when a lesion has several."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from lesionlab.core.types import Array
from lesionlab.model.judge import Basis, Finding, terms_of
from lesionlab.training.calibration import balanced_weights

# What is expected before any lesion is seen. Sources of evidence overlap, so each counts below 1.
_USUAL_WEIGHT = 0.6
_SPREAD = 0.3


def combinations(findings: Sequence[Finding], lesions: Array) -> dict[Basis, tuple[Array, Array]]:
    """For each basis but one image alone: a row of each case that has it, and their terms."""
    photos = defaultdict(list)
    for row, lesion in enumerate(lesions):
        photos[lesion].append(row)
    cases = [(row, [finding]) for row, finding in enumerate(findings)]
    for rows in photos.values():
        if len({findings[row].image_type for row in rows}) > 1:
            own = [findings[row] for row in rows]
            cases.append((rows[0], [f._replace(evidence=f.evidence[:0]) for f in own]))
            cases += [(rows[0], own)] * any(np.isfinite(f.evidence).any() for f in own)
    found = defaultdict(list)
    for row, case in cases:
        if len(case) > 1 or np.isfinite(case[0].evidence).any():
            basis, terms = terms_of(case)
            found[basis].append((row, terms))
    return {
        basis: (np.array([row for row, _ in pairs]), np.array([terms for _, terms in pairs]))
        for basis, pairs in sorted(found.items())
    }


def fit_weights(basis: Basis, terms: Array, labels: Array, weights: Array) -> Array:
    """Minimise the class-weighted log loss of `pooled`, with a normal prior on the weights."""
    prior = np.full(terms.shape[1], _USUAL_WEIGHT)
    if len(basis.image_types) == 1:
        prior[0] = 1
    if len(set(labels)) < 2:
        return prior
    weights, present = balanced_weights(labels, weights), np.unique(labels)
    terms, truth = np.nan_to_num(terms[..., present]), labels[:, None] == present

    def loss(values: Array) -> tuple[float, Array]:
        log_scores, strain = log_softmax(values @ terms, axis=1), (values - prior) / _SPREAD
        residuals = weights[:, None] * (np.exp(log_scores) - truth)
        gradient = np.einsum("rc,rtc->t", residuals, terms) + strain / _SPREAD
        return -weights @ log_scores[truth] + strain @ strain / 2, gradient

    return minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=[(0, 4)] * len(prior)).x
