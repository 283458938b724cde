"""Cancer against benign at other thresholds than the flag's, and what acting on them gains."""

from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import estimate, ratio, share_interval
from lesionlab.metrics.flagging import with_predictive_values

FIXED_AT = (0.8, 0.9, 0.95)
_OTHER = {"specificity": "sensitivity", "sensitivity": "specificity"}
_ROUNDING = 1e-12
# Low risks come in finer steps, since a screening clinic acts on them.
RISK_THRESHOLDS = np.r_[np.arange(1, 10) / 1000, np.arange(1, 100) / 100]


def operating_points(
    concern: Array, cancer: Array, groups: Array, prevalence: float
) -> list[dict[str, Any]]:
    """The best sensitivity that keeps each specificity of FIXED_AT, and the reverse.

    An image counts as positive if its `concern` is at least the threshold. Every resample finds
    its own threshold, so the interval allows for that choice.
    """
    order = np.argsort(-concern)
    negated, starts = np.unique(-concern[order], return_index=True)
    thresholds = [None, *(-negated).tolist()]  # the first calls nothing positive

    def curve(weights: Array) -> dict[str, Array]:
        def called(kind: Array) -> Array:
            sums = np.add.reduceat(weights[:, order] * kind[order], starts, axis=1).cumsum(axis=1)
            return ratio(np.pad(sums, ((0, 0), (1, 0))), sums[:, -1:])

        return {"sensitivity": called(cancer), "specificity": 1 - called(~cancer)}

    def position(found: dict[str, Array], fixed: str, at: float) -> Array:
        if fixed == "specificity":
            return (found[fixed] >= at - _ROUNDING).sum(axis=1) - 1
        return (found[fixed] < at - _ROUNDING).sum(axis=1)

    wanted = [(fixed, at) for fixed in _OTHER for at in FIXED_AT]

    def statistic(weights: Array) -> dict[tuple[str, float], Array]:
        found, rows = curve(weights), np.arange(len(weights))
        return {key: found[_OTHER[key[0]]][rows, position(found, *key)] for key in wanted}

    support = min(len(np.unique(groups[kind])) for kind in (cancer, ~cancer))
    resampled = estimate(statistic, groups, dict.fromkeys(wanted, support))[1]
    whole, points = curve(np.ones((1, len(groups)))), []
    for fixed, at in wanted:
        place, free = int(position(whole, fixed, at)[0]), _OTHER[fixed]
        high = concern >= (np.inf if place == 0 else -negated[place - 1])
        spans = {
            "sensitivity": share_interval(high[cancer], groups[cancer]),
            "specificity": share_interval(~high[~cancer], groups[~cancer]),
        }
        point = {"fixed": fixed, "at": at, "threshold": thresholds[place]}
        figures = {name: float(values[0, place]) for name, values in whole.items()}
        point |= with_predictive_values(figures | {"intervals": spans}, prevalence)
        # Resampling cannot draw an error that the sample lacks, which the exact interval allows.
        exact, drawn = spans[free], resampled[fixed, at]
        point["intervals"][free] = (  # type: ignore[index]
            exact and drawn and [min(exact[0], drawn[0]), max(exact[1], drawn[1])]
        )
        points.append(point)
    return points


def risk_at(concern: Array, assumed: float, prevalence: float) -> Array:
    """Bayes' rule, for scores that take the share of cancers to be `assumed`.

    >>> risk_at(np.array([0.5, 0.9, 1.0]), 0.5, 0.1).round(3).tolist()
    [0.1, 0.5, 1.0]
    """
    concern = concern.clip(0, 1)
    cancer, benign = (
        concern * prevalence / assumed,
        (1 - concern) * (1 - prevalence) / (1 - assumed),
    )
    return cancer / (cancer + benign)


def net_benefit(sensitivity: Array | float, specificity: Array | float, prevalence: float) -> Array:
    """At each of RISK_THRESHOLDS: cancers found per lesion, less false alarms at its odds."""
    odds = RISK_THRESHOLDS / (1 - RISK_THRESHOLDS)
    return prevalence * sensitivity - (1 - prevalence) * (1 - specificity) * odds


def decision_curve(risk: Array, cancer: Array, prevalence: float) -> dict[str, list[float]]:
    """Vickers and Elkin's: the net benefit of acting where `risk` reaches each threshold."""
    missed, cleared = (
        np.searchsorted(np.sort(risk[kind]), RISK_THRESHOLDS) / kind.sum()
        for kind in (cancer, ~cancer)
    )
    return {
        "thresholds": RISK_THRESHOLDS.tolist(),
        "net_benefit": net_benefit(1 - missed, cleared, prevalence).tolist(),
        "treat_all": net_benefit(1, 0, prevalence).tolist(),
    }
