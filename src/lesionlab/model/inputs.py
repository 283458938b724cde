"""What a patient's age, sex or any other column of a table says about the classes."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from lesionlab.core.classes import plain
from lesionlab.core.errors import some
from lesionlab.core.traits import SEXES, broad_site, column_key, columns_for
from lesionlab.core.types import Array

AGES = (0.0, 120.0)
_NOT_RECORDED = frozenset(
    {"", "na", "n/a", "#n/a", "nan", "null", "unk", "unknown", "not recorded", "?", "-"}
)
_LONGEST = 100  # characters; nothing longer is a number
_ANSWERS = dict.fromkeys(("1", "true", "y", "x"), "yes") | dict.fromkeys(("0", "false", "n"), "no")
_NUMBER = re.compile(r"([-+]?\d*[.,]?\d+(?:e[-+]?\d+)?) ?(?:\+|mm|y|yo|yrs?|years?(?: old)?)?")


def cell_for(name: str, metadata: Mapping[str, str]) -> str:
    """What a row gives for the input `name`, or "" if it records nothing."""
    cells = (str(metadata[column]).strip() for column in columns_for(name, metadata))
    return next((cell for cell in cells if cell.casefold() not in _NOT_RECORDED), "")


def number_in(cell: str) -> float:
    """
    >>> number_in("55 years"), number_in("6,5"), number_in("6.5E+00"), number_in("6 months")
    (55.0, 6.5, 6.5, nan)
    """
    found = len(cell) <= _LONGEST and _NUMBER.fullmatch(plain(cell))
    return float(found[1].replace(",", ".")) if found else math.nan


@lru_cache(maxsize=4096)
def level_in(name: str, cell: str) -> str:
    """One spelling for each value.

    >>> level_in("sex", "F."), level_in("itch", "TRUE"), level_in("grade", "2.0")
    ('female', 'yes', '2')
    """
    text = re.sub(r"(?<=\d)[.,]0+$|(?<=\w)\.$", "", plain(cell))
    if column_key(name) == "site":
        return broad_site(text)
    return (SEXES if columns_for("sex", [name]) else _ANSWERS).get(text, text)


@dataclass(frozen=True)
class Input:
    """A column of `levels`, or of numbers within `limits`, which are placed between `knots`.

    `evidence` has a row for each level or knot: how much likelier it is in each class, as a log.
    """

    name: str
    evidence: Sequence[Sequence[float]]
    levels: Sequence[str] = ()
    knots: Sequence[float] = ()
    limits: Sequence[float] = ()

    def shares(self, cell: str) -> Array | None:
        """How much of `cell` belongs to each level or knot; None if it cannot be used."""
        if self.levels:
            shares = np.array(self.levels) == level_in(self.name, cell)
            return shares.astype(float) if shares.any() else None
        if not self.limits[0] <= (number := number_in(cell)) <= self.limits[1]:
            return None
        places = np.arange(len(self.knots))
        return (1 - abs(np.interp(number, self.knots, places) - places)).clip(0)

    def expected(self) -> str:
        return some(self.levels, 8) if self.levels else "{:g} to {:g}".format(*self.limits)


def evidence_of(inputs: Sequence[Input], metadata: Mapping[str, str], class_count: int) -> Array:
    """Inputs x classes, with NaN for an input that is missing or cannot be used."""
    evidence = np.full((len(inputs), class_count), np.nan)
    for row, column in zip(evidence, inputs if metadata else (), strict=False):
        if (shares := column.shares(cell_for(column.name, metadata))) is not None:
            row[:] = shares @ column.evidence
    return evidence


def unusable_inputs(inputs: Sequence[Input], rows: Iterable[Mapping[str, str]]) -> list[str]:
    """A sentence for each input that some of these rows give a value that it cannot use."""
    cells: list[dict[str, None]] = [{} for _ in inputs]
    for row in rows:
        for column, found in zip(inputs, cells, strict=True):
            found[cell_for(column.name, row)] = None
    return [
        f"{column.name} {some(map(repr, bad))} is treated as missing, "
        f"since the model knows {column.expected()}"
        for column, found in zip(inputs, cells, strict=True)
        if (bad := [cell for cell in found if cell and column.shares(cell) is None])
    ]


def input_warnings(
    inputs: Sequence[Input], columns: Iterable[str], rows: Iterable[Mapping[str, str]]
) -> list[str]:
    """What to tell the user about a table with these columns and rows."""
    columns = list(columns)
    absent = [column.name for column in inputs if not columns_for(column.name, columns)]
    notes = [f"The table has no column {name}, so it is treated as missing." for name in absent]
    return notes + [f"The {note}." for note in unusable_inputs(inputs, rows)]
