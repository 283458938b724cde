"""Recognising public collections, so that a model carries their credit and licence."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from lesionlab.datasets.tables import find_column

NON_COMMERCIAL = "CC BY-NC 4.0"


@dataclass(frozen=True)
class Collection:
    name: str
    credit: str
    licence: str


HAM10000 = Collection(
    "HAM10000",
    "Tschandl, Rosendahl and Kittler; ViDIR Group, Medical University of Vienna",
    NON_COMMERCIAL,
)
ISIC_2017 = Collection("ISIC 2017", "Codella et al., ISIC 2017 challenge", "CC0")
PAD_UFES_20 = Collection(
    "PAD-UFES-20", "Pacheco et al., Federal University of Espírito Santo", "CC BY 4.0"
)
_HAM10000_IDS = range(24306, 34321)


def collection_of(path: str, source: str) -> Collection | None:
    stem = Path(path).stem
    if (isic := re.fullmatch(r"ISIC_(\d{7})", stem)) and int(isic[1]) in _HAM10000_IDS:
        return HAM10000
    if re.fullmatch(r"PAT_\d+_\d+_\d+", stem):
        return PAD_UFES_20
    return ISIC_2017 if source == ISIC_2017.name else None


def credits(table: pd.DataFrame) -> list[dict[str, object]]:
    """Name, credit, licence and image count of each collection among the rows."""
    stated = (
        table[column]
        if (column := find_column(table, ["copyright license"]))
        else [""] * len(table)
    )
    found = [
        collection_of(path, source)
        or (
            Collection("ISIC Archive", source, licence)
            if licence
            else Collection("own images", "", "not stated")
        )
        for path, source, licence in zip(table["path"], table["source"], stated, strict=True)
    ]
    return [vars(c) | {"images": int(n)} for c, n in pd.Series(found).value_counts().items()]
