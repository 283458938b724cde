"""Grouped, stratified partitions."""

from collections.abc import Sequence
from operator import add

import numpy as np

from lesionlab.core.types import Array


def partition(
    strata: Array, groups: Array, shares: Sequence[float], seed: int, last: Array | None = None
) -> Array:
    """Assign each row to a part, keeping groups whole and each stratum near `shares`.

    Groups are dealt in random order, rarest stratum first, to the part that is furthest behind in
    that stratum. Unlike sorting by size, this gives every part the same kind of groups. A stratum
    with at least as many groups as parts reaches every part, unless its groups went with a rarer
    one. The rows marked in `last` and their groups start in the last part, and count towards it.

    >>> partition(np.zeros(4, int), np.array([0, 0, 1, 1]), [0.5, 0.5], seed=0).tolist()
    [0, 0, 1, 1]
    """
    strata = np.unique(strata, return_inverse=True)[1]
    groups = np.unique(groups, return_inverse=True)[1]
    counts = np.zeros((groups.max() + 1, strata.max() + 1), np.int32)
    np.add.at(counts, (groups, strata), 1)
    rarity = (counts > 0).sum(axis=0)
    rarest = np.where(counts > 0, rarity, len(groups) + 1).argmin(axis=1)
    shuffled = np.random.default_rng(seed).permutation(len(counts))
    counts = np.column_stack([counts, counts.sum(axis=1)])
    dealt = [[0] * counts.shape[1] for _ in shares]  # for each part: by stratum, then in all
    parts = np.full(len(counts), len(shares) - 1)
    if last is not None:
        dealt[-1] = counts[np.unique(groups[last])].sum(axis=0).tolist()
        shuffled = shuffled[~np.isin(shuffled, groups[last])]
    order, chosen = shuffled[np.argsort(rarity[rarest[shuffled]], kind="stable")], []
    # On plain numbers, since NumPy takes microseconds for each of these tiny steps.
    for stratum, *rows in zip(rarest[order].tolist(), *counts[order].T.tolist(), strict=True):
        behind = [
            has[stratum] / share + 1e-9 * has[-1] / share
            for has, share in zip(dealt, shares, strict=False)
        ]
        chosen.append(part := behind.index(min(behind)))
        dealt[part] = list(map(add, dealt[part], rows, strict=True))
    parts[order] = chosen
    return parts[groups]
