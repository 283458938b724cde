"""95% intervals for shares, AUCs and their averages, which hold for few images and perfect scores.

Resampling alone fails there: it cannot draw an error that the sample does not hold.
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import betaincinv, stdtrit

from lesionlab.core.types import Array

_TAIL = 0.025
_BISECTIONS = 40


def effective_count(hits: Array, groups: Array) -> float:
    """How many independent images would tell as much about a share (Korn and Graubard).

    >>> round(effective_count(np.array([1, 1, 0, 0]), np.arange(4)))
    4
    """
    share, count = hits.mean(), len(hits)
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], hits - share)
    if share in (0, 1) or len(residuals) == 1:
        return len(residuals)
    design_effect = max(1.0, (residuals**2).sum() / (count * share * (1 - share)))
    few_groups = (stdtrit(count - 1, _TAIL) / stdtrit(len(residuals) - 1, _TAIL)) ** 2
    return float(max(1.0, count / design_effect * few_groups))


def exact_interval(share: float, count: float) -> list[float]:
    """Clopper and Pearson's.

    >>> np.round(exact_interval(7 / 12, 12), 3).tolist()
    [0.277, 0.848]
    """
    hits, misses = share * count, (1 - share) * count
    return [
        float(betaincinv(hits, misses + 1, _TAIL)) if share > 0 else 0.0,
        float(betaincinv(hits + 1, misses, 1 - _TAIL)) if share < 1 else 1.0,
    ]


def auc_interval(auc: float, positives: int, negatives: int, resampled: float) -> list[float]:
    """Newcombe's score interval, with its variance raised to the `resampled` one if need be."""

    def variance(area: float) -> float:
        spread = (1 - area) / (2 - area) + area / (1 + area)
        pairs = positives * negatives
        return area * (1 - area) * (1 + ((positives + negatives) / 2 - 1) * spread) / pairs

    inflation = max(1.0, resampled / variance(auc)) if 0 < auc < 1 else 1.0

    reach = stdtrit(positives + negatives - 1, _TAIL) ** 2 * inflation

    return _span_where(lambda area: (area - auc) ** 2 < reach * variance(area), auc)


def part_interval(part: Array, rest: Array) -> list[float]:
    """Of part / (part + rest), each an independent value with its lower and upper limit (MOVER)."""

    def fits(share: float) -> bool:
        gap = (1 - share) * part[0] - share * rest[0]
        ours, theirs = (1, 2) if gap > 0 else (2, 1)
        reach = np.hypot((1 - share) * (part[ours] - part[0]), share * (rest[theirs] - rest[0]))
        return bool(abs(gap) <= reach)

    return _span_where(fits, float(part[0] / (part[0] + rest[0])))


def _span_where(fits: Callable[[float], bool], value: float) -> list[float]:
    def bound(outside: float) -> float:
        inside = value
        for _ in range(_BISECTIONS):
            middle = (inside + outside) / 2
            inside, outside = (middle, outside) if fits(middle) else (inside, middle)
        return inside

    return [bound(0.0), bound(1.0)]


def mean_interval(
    values: Array, spans: Sequence[Sequence[float]], correlations: Array
) -> list[float]:
    """Of the mean of figures, from their own intervals (Zou and Donner's MOVER)."""
    below, above = (
        np.sqrt(max(0.0, gap @ correlations @ gap)) / len(values)
        for gap in np.abs(np.transpose(spans) - values)
    )
    return [max(0.0, float(values.mean() - below)), min(1.0, float(values.mean() + above))]
