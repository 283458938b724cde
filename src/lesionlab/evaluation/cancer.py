"""Cancer against benign: a method's concerning classes against its others."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lesionlab.core.types import Array
from lesionlab.metrics.bootstrap import FEWEST_GROUPS
from lesionlab.metrics.classification import top_class
from lesionlab.metrics.flagging import cancer_auc, concerning_rows, flag_against_rest, flag_metrics
from lesionlab.metrics.thresholds import decision_curve, net_benefit, operating_points, risk_at


def are_shares(scores: Array) -> bool:
    return bool((scores >= 0).all()) and np.allclose(scores.sum(axis=1), 1, atol=0.01)


class CancerQuestion:
    """Every array has a row for each image, and `allowed` marks no class where one is not scored.

    `cancer` is 1, 0 or NaN. `concern` is the summed score, or None where scores rank nothing.
    `called` is the flag, or for a method without one whether its top class is concerning.
    """

    def __init__(
        self,
        allowed: Array,
        scores: Array,
        flags: Array,
        groups: Array,
        classes: Sequence[str],
        concerning: Sequence[str],
        *,
        ranks: bool,
    ) -> None:
        self._allowed, self._groups = allowed, groups
        self._classes, self.concerning = classes, concerning
        self.cancer = concerning_rows(allowed, classes, concerning)
        self.notes: list[str] = []
        labelled, inside = allowed.any(axis=1), np.isin(classes, concerning)
        self.concern = scores[:, inside].sum(axis=1) if ranks else None
        if self.concern is not None and not are_shares(scores[labelled]):
            self.concern /= scores.sum(axis=1).clip(1e-300)
            self.notes.append(
                "The scores do not add up to 1, so the cancer score is the concerning classes' "
                "share of their sum."
            )
        self.assessed = labelled & (flags != "not_assessed")
        self.has_flag = bool(self.assessed.any())
        self.called = flags == "high"
        if not self.has_flag:
            self.assessed = labelled
            # A reader who names several classes suspects cancer if one of them is concerning.
            top = np.append(inside, False)[top_class(scores)]
            self.called = top if ranks else scores[:, inside].sum(axis=1) > 0
        elif unassessed := int((labelled & ~self.assessed).sum()):
            self.notes.append(f"The flag's figures leave out {unassessed:,} not_assessed images.")

    @property
    def known(self) -> Array:
        return ~np.isnan(self.cancer)

    def figures(self, prevalence: float | None, *, equal_priors: bool) -> dict[str, Any]:
        """`cancer_auc` and `cancer`, as `metrics.json` holds them."""
        cancer, groups = self.cancer[self.known] == 1, self._groups[self.known]
        if cancer.all() or not cancer.any():
            return {"intervals": {}}
        share = float(cancer.mean()) if prevalence is None else prevalence
        found: dict[str, Any] = {
            "concerning": list(self.concerning),
            "cancers": int(cancer.sum()),
            "benign": int((~cancer).sum()),
            "prevalence": share,
        }
        if self.concern is None:
            return {"cancer": found, "intervals": {}}
        concern, assumed = self.concern[self.known], len(self.concerning) / len(self._classes)
        risk = risk_at(concern, assumed, share) if equal_priors else concern
        curve: dict[str, Any] = {**decision_curve(risk, cancer, share), "rescaled": equal_priors}
        if self.has_flag and self.assessed[self.known].all():
            high = self.called[self.known]
            curve["flag"] = net_benefit(
                high[cancer].mean(), 1 - high[~cancer].mean(), share
            ).tolist()
        found["operating_points"] = operating_points(concern, cancer, groups, share)
        found["decision_curve"] = curve
        return cancer_auc(self.concern, self.cancer, self._groups) | {"cancer": found}

    def flag_figures(self, prevalence: float | None) -> dict[str, Any]:
        rows = self.assessed
        return flag_metrics(
            self.called[rows],
            self._allowed[rows],
            self._classes,
            self.concerning,
            self._groups[rows],
            prevalence,
        ) | {"rule": "flag" if self.has_flag else "top class"}

    def within(self, rows: Array) -> dict[str, Any]:
        """A subgroup's `flag` and `cancer_auc`, which needs five groups of each kind."""
        cancer = np.where(self.assessed, self.cancer, np.nan)
        found = {
            "flag": flag_against_rest(self.called, cancer, self._groups, rows),
            "intervals": {},
        }
        sides = [len(np.unique(self._groups[rows & (self.cancer == kind)])) for kind in (0, 1)]
        if self.concern is None or min(sides) < FEWEST_GROUPS:
            return found
        return found | cancer_auc(self.concern[rows], self.cancer[rows], self._groups[rows])
