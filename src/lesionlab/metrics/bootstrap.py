"""95% intervals that respect groups: a patient's images rise and fall together."""

from collections.abc import Callable, Hashable, Mapping
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from lesionlab.core.types import Array
from lesionlab.metrics.intervals import effective_count, exact_interval

# Takes weights (replicates x rows), and gives each figure's value per replicate.
type Statistic[K: Hashable] = Callable[[Array], Mapping[K, Array]]

FEWEST_GROUPS = 5
_REPLICATES = 1000
_CELLS_AT_ONCE = 2_000_000


def replicate[K: Hashable](statistic: Statistic[K], groups: Array) -> dict[K, Array]:
    """The figures on resampled groups. Equal groups give equal draws, so results can be paired."""
    groups = np.unique(groups, return_inverse=True)[1]
    count = groups.max() + 1
    wanted = _REPLICATES if len(groups) <= 50_000 else _REPLICATES // 5
    at_once = max(1, _CELLS_AT_ONCE // len(groups))
    rng = np.random.default_rng(0)
    chunks = []
    for start in range(0, wanted, at_once):
        draws = rng.integers(count, size=(min(at_once, wanted - start), count))
        weights = np.stack([np.bincount(row, minlength=count) for row in draws]).astype(float)
        chunks.append(statistic(weights[:, groups]))
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def interval(replicates: Array, support: float) -> list[float] | None:
    """The percentile interval, widened as Student's t is for a figure that rests on few groups."""
    defined = replicates[np.isfinite(replicates)]
    if len(defined) < len(replicates) / 2:
        return None
    support = max(support, 2)
    tail = ndtr(np.sqrt(support / (support - 1)) * stdtrit(support - 1, 0.025))
    return np.quantile(defined, [tail, 1 - tail]).tolist()


def estimate[K: Hashable](
    statistic: Statistic[K], groups: Array, support: Mapping[K, float] | None = None
) -> tuple[dict[K, Any], dict[K, Any]]:
    """Each figure and its interval; None where undefined or where the groups are too few.

    `support` is how many groups a figure rests on, where that is not all of them.
    """
    values = {name: number(v[0]) for name, v in statistic(np.ones((1, len(groups)))).items()}
    if (count := len(np.unique(groups))) < FEWEST_GROUPS:
        return values, dict.fromkeys(values)
    found = replicate(statistic, groups)
    return values, {name: interval(found[name], (support or {}).get(name, count)) for name in found}


def means(columns: Mapping[str, Array], groups: Array) -> dict[str, Any]:
    """The mean of each column over its rows that are not NaN, with `intervals`."""

    def statistic(weights: Array) -> dict[str, Array]:
        return {
            name: ratio(weights @ np.nan_to_num(c), weights @ ~np.isnan(c))
            for name, c in columns.items()
        }

    support = {name: len(np.unique(groups[~np.isnan(c)])) for name, c in columns.items()}
    values, intervals = estimate(statistic, groups, support)
    for name, column in columns.items():
        known = ~np.isnan(column)
        if support[name] < FEWEST_GROUPS or np.isin(column[known], (0, 1)).all():
            intervals[name] = share_interval(column[known], groups[known])
    return values | {"intervals": intervals}


def share_interval(hits: Array, groups: Array) -> list[float] | None:
    if len(np.unique(groups)) < FEWEST_GROUPS:
        return None
    return exact_interval(float(hits.mean()), effective_count(hits, groups))


def share_difference(
    hits: Array, groups: Array, first: Array, second: Array
) -> tuple[float | None, list[float] | None]:
    """The share of hits in the `first` rows less that in the `second`, with MOVER's interval.

    A group may have rows in both, as a lesion has photos of both types.
    """
    if not first.any() or not second.any():
        return None, None
    shares = [float(hits[rows].mean()) for rows in (first, second)]
    ours, theirs = (share_interval(hits[rows], groups[rows]) for rows in (first, second))
    if ours is None or theirs is None:
        return shares[0] - shares[1], None
    numbers = np.unique(groups, return_inverse=True)[1]
    one, other = (
        np.bincount(numbers, (hits - share) * rows)
        for share, rows in zip(shares, (first, second), strict=True)
    )
    correlation = one @ other / (np.linalg.norm(one) * np.linalg.norm(other) + 1e-300)
    below, above = (
        float(np.sqrt(max(0.0, a**2 + b**2 - 2 * correlation * a * b)))
        for a, b in zip(
            np.abs(np.array(ours) - shares[0]),
            np.abs(np.array(theirs) - shares[1])[::-1],
            strict=True,
        )
    )
    return (gap := shares[0] - shares[1]), [gap - below, gap + above]


def ratio(top: Array, bottom: Array) -> Array:
    return np.divide(top, bottom, out=np.full(np.shape(top), np.nan), where=bottom > 0)


def number(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
