"""Triangular neutrosophic numbers: Eq. 2-7 and the threshold of `neutrosophic-cnn`."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lesionlab.core.types import Array

type Triangle = tuple[float, float, float]


def _peak(x: ArrayLike, corners: Triangle) -> Array:
    return np.where(np.equal(x, corners[1]), 1.0, np.interp(x, corners, (0, 1, 0), left=0, right=0))  # type: ignore[arg-type]


@dataclass(frozen=True)
class TriangularNumber:
    """Eq. 2-4: a triangle each for truth, indeterminacy and falsity."""

    truth: Triangle
    indeterminacy: Triangle
    falsity: Triangle

    def memberships(self, x: ArrayLike) -> tuple[Array, Array, Array]:
        return _peak(x, self.truth), 1 - _peak(x, self.indeterminacy), 1 - _peak(x, self.falsity)


@dataclass(frozen=True)
class NeutrosophicNumber:
    """Eq. 5-7: one triangle (a, b, c), and the three degrees at its peak."""

    corners: Triangle
    truth: float
    indeterminacy: float
    falsity: float

    def memberships(self, x: ArrayLike) -> tuple[Array, Array, Array]:
        peak = _peak(x, self.corners)
        return self.truth * peak, 1 - (1 - self.indeterminacy) * peak, 1 - (1 - self.falsity) * peak

    def degree(self, x: ArrayLike) -> Array:
        """The three memberships as one figure from 0 to 1, combined as in the score."""
        truth, indeterminacy, falsity = self.memberships(x)
        return (2 + truth - indeterminacy - falsity) / 3

    def score(self) -> float:
        """The crisp threshold theta = (a + b + c)(2 + T - I - F) / 8.

        >>> NeutrosophicNumber((2, 4, 10), 1, 0.5, 0.5).score()
        4.0
        """
        return sum(self.corners) * (2 + self.truth - self.indeterminacy - self.falsity) / 8
