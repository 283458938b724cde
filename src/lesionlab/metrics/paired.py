"""Whether two methods differ on the same images, where a patient's images err together.

Each figure is a mean of terms that belong to single images. Summing their deviations by group
gives the variance of a difference: for an AUC that is Obuchowski's test, and DeLong's where every
group is one image.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr, stdtrit

from lesionlab.core.figures import PairedDifference
from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import FEWEST_GROUPS
from lesionlab.metrics.intervals import exact_interval

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Terms:
    """A figure, and what each image adds to it. Images of one stratum are sampled alike."""

    value: float
    terms: Array
    strata: Array


def share_terms(hits: Array, strata: Array) -> Terms:
    """The mean over strata of the share of hits: with classes as strata, balanced accuracy.

    >>> share_terms(np.array([1, 0, 1]), np.array([0, 0, 1])).value
    0.75
    """
    _, strata, sizes = np.unique(strata, return_inverse=True, return_counts=True)
    terms = hits / sizes[strata] / len(sizes)
    return Terms(float(terms.sum()), terms, strata)


def auc_terms(positive: Array, score: Array) -> Terms:
    """From each image's share of the other side that it is rightly ranked against.

    >>> auc_terms(np.array([True, True, False, False]), np.array([4, 2, 2, 1])).value
    0.875
    """

    def share_below(values: Array, others: Array) -> Array:
        ordered = np.sort(others)
        below, up_to = ordered.searchsorted(values), ordered.searchsorted(values, "right")
        return (below + up_to) / (2 * len(others))

    high, low, terms = score[positive], score[~positive], np.empty(len(score))
    terms[positive] = share_below(high, low) / len(high)
    terms[~positive] = (1 - share_below(low, high)) / len(low)
    return Terms(float(terms[positive].sum()), terms, positive.astype(int))


def macro_auc_terms(truth: Array, scores: Array) -> Terms:
    """Over the classes that occur, of which there must be two."""
    parts = [auc_terms(truth == n, scores[:, n]) for n in np.unique(truth)]
    value, terms = np.mean([p.value for p in parts]), np.mean([p.terms for p in parts], axis=0)
    return Terms(float(value), terms, np.unique(truth, return_inverse=True)[1])


def paired_difference(ours: Terms, theirs: Terms, groups: Array) -> PairedDifference:
    """`ours` less `theirs`, with a 95% interval and a two-sided p-value from Student's t."""
    difference, gaps, strata = ours.value - theirs.value, ours.terms - theirs.terms, ours.strata
    groups = np.unique(groups, return_inverse=True)[1]
    if groups.max() + 1 < FEWEST_GROUPS:
        return {"difference": difference, "interval": None, "p": None}
    by_group, variances, counts = np.zeros(groups.max() + 1), [], []
    for stratum in np.unique(strata):
        own, values = groups[strata == stratum], gaps[strata == stratum]
        counts.append(count := len(np.unique(own)))
        # A lone group shows no spread, so all of its difference is taken for chance.
        spread = values if count == 1 else (values - values.mean()) * np.sqrt(count / (count - 1))
        by_group += (sums := np.bincount(own, spread, len(by_group)))
        variances.append(sums @ sums)
    # No test can be surer than if each group that tells the two apart had tossed a coin.
    telling = int((np.abs(np.bincount(groups, gaps)) > _ROUNDING).sum())
    p = min(1.0, 2.0 ** (1 - telling))
    if (error := np.sqrt(by_group @ by_group)) > _ROUNDING:
        # Satterthwaite's degrees of freedom, which are few where a rare class decides.
        freedom = np.sum(variances) ** 2 / np.sum(
            np.square(variances) / (np.array(counts) - 1).clip(1)
        )
        reach = stdtrit(freedom, 0.975) * error
        p = max(p, 2 * stdtr(freedom, -abs(difference) / error))
    else:  # so many more images might have differed without one of them being drawn
        reach = np.mean([exact_interval(0, count)[1] for count in counts])
    if p > 0.05:  # the interval must not claim what the coins cannot
        reach = max(reach, abs(difference))
    interval = np.clip([difference - reach, difference + reach], -1, 1).tolist()
    return {"difference": difference, "interval": interval, "p": float(p)}


def holm(p_values: Sequence[float]) -> list[float]:
    """Correct for the number of tests, so that any false alarm among them has a chance of 5%.

    >>> holm([0.01, 0.04, 0.03])
    [0.03, 0.06, 0.06]
    """
    order, corrected = np.argsort(p_values), np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(np.sort(p_values) * np.arange(len(order), 0, -1))
    return corrected.clip(max=1).tolist()
