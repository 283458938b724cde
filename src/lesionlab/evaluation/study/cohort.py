"""Who and what is in the study, on each side of the split: a paper's first table."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.files import write_csv
from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.public import image_types
from lesionlab.datasets.strata import strata, usual_cells
from lesionlab.datasets.tables import id_key, numbers, per_value

_OLDEST = 120
_QUARTILES = {"median": 0.5, "lower quartile": 0.25, "upper quartile": 0.75}
_UNKNOWN = "not recorded"


class Line(NamedTuple):
    characteristic: str
    value: str
    numbers: list[float | None]  # one for each side
    percentages: list[float] | None = None  # of that side's images


class Cohort:
    """`sides` are the split's and `all`. Lines count images, unless they say otherwise."""

    def __init__(self, data: Dataset, columns: Sequence[str]) -> None:
        table = data.table
        split = (
            table["split"].replace("", "train") if (table["split"] != "").any() else table["split"]
        )
        found = {side: (split == side).to_numpy() for side in ("train", "val", "test")}
        self.sides = {side: rows for side, rows in found.items() if rows.any()}
        if len(self.sides) != 1:
            self.sides["all"] = np.ones(len(table), bool)
        self.lines = [Line("images", "", [int(rows.sum()) for rows in self.sides.values()])]
        self._count_ids("patients", per_value(table["patient"], id_key), table["patient"] != "")
        if not data.leaky:  # whose lesions are single images
            self._count_ids("lesions", pd.Series(data.lesions), table["lesion"] != "")
        labels = table["label"].replace("", _UNKNOWN)
        names = dict.fromkeys([*data.classes, *sorted(labels.unique())])
        self._count("diagnosis", {name: (labels == name).to_numpy() for name in names})
        usual = usual_cells(table) | {"image type": pd.Series(image_types(table), dtype=str)}
        if table["source"].nunique() == 1:
            usual.pop("source", None)
        own = {
            name: table[name]
            for name in columns
            if plain(name) != "image type"
            and not any(_same(table[name], c) for c in usual.values())
        }
        for title, cells in (usual | own).items():
            if title == "age" and numbers(cells).notna().any():
                self._describe_ages(cells)
            elif (cells != "").any():
                self._count(title, strata(cells))

    def _count_ids(self, title: str, ids: pd.Series, known: pd.Series) -> None:
        if known.any():
            self.lines.append(
                Line(title, "", [ids[r & known].nunique() for r in self.sides.values()])
            )
        if known.any() and not known.all():
            self._count(title, {"images without an id": ~known.to_numpy()})

    def _count(self, title: str, parts: Mapping[str, Array]) -> None:
        for value, rows in parts.items():
            counts = [(rows & side).sum() for side in self.sides.values()]
            shares = [100 * rows[side].mean() for side in self.sides.values()]
            self.lines.append(Line(title, value, [*map(int, counts)], np.round(shares, 1).tolist()))

    def _describe_ages(self, cells: pd.Series) -> None:
        ages = numbers(cells).where(lambda age: age.between(0, _OLDEST))
        for name, share in _QUARTILES.items():
            found = [ages[rows].quantile(share) for rows in self.sides.values()]
            self.lines.append(
                Line("age", name, [None if np.isnan(v) else round(v, 1) for v in found])
            )
        gaps = {
            _UNKNOWN: cells == "",
            f"no number from 0 to {_OLDEST}": (cells != "") & ages.isna(),
        }
        self._count("age", {why: rows.to_numpy() for why, rows in gaps.items() if rows.any()})

    def save(self, path: Path) -> None:
        columns = ["characteristic", "value"]
        columns += [name for side in self.sides for name in (side, f"{side}_percent")]
        rows = (
            {"characteristic": line.characteristic, "value": line.value}
            | dict(zip(self.sides, line.numbers, strict=True))
            | dict(zip(columns[3::2], line.percentages or (), strict=False))
            for line in self.lines
        )
        write_csv(path, columns, rows)


def _same(given: pd.Series, usual: pd.Series) -> bool:
    """Whether a column is one of the usual ones, which have their gaps blanked."""
    return bool((usual != "").any() and (given == usual)[usual != ""].all())
