"""Recognising public collections, so that a model carries their credit and licence."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from lesionlab.core.types import Array
from lesionlab.datasets.tables import find_column
from lesionlab.model.manifest import Credit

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
ISIC_2020 = Collection("ISIC 2020", "SIIM-ISIC 2020, Rotemberg et al.", NON_COMMERCIAL)
MILK10K = Collection("MILK10k", "MILK study team", NON_COMMERCIAL)
_HAM10000_IDS = range(24306, 34321)
_TABLE_NAMES = {"isic-2017": ISIC_2017, "isic_2020": ISIC_2020, "milk10k": MILK10K}
_SOURCES = {c.name: c for c in _TABLE_NAMES.values()} | {MILK10K.credit: MILK10K}
_ONE_IMAGE_TYPE: dict[Collection | None, str] = {
    HAM10000: "dermoscopic",
    ISIC_2017: "dermoscopic",
    ISIC_2020: "dermoscopic",
    PAD_UFES_20: "clinical",
}
_TYPE_NAMES = {
    "dermoscopic": r"dermoscop|dermatoscop",
    "clinical": r"clinical|close.?up|macro|smartphone|tbp tile",
}


def collection_named(table: Path) -> Collection | None:
    """The collection whose download holds a table of this name."""
    return next((c for n, c in _TABLE_NAMES.items() if table.name.lower().startswith(n)), None)


def collection_of(path: str, source: str) -> Collection | None:
    stem = Path(path).stem
    if (isic := re.fullmatch(r"ISIC_(\d{7})", stem)) and int(isic[1]) in _HAM10000_IDS:
        return HAM10000
    if re.fullmatch(r"PAT_\d+_\d+_\d+", stem):
        return PAD_UFES_20
    return _SOURCES.get(source)


def image_types(table: pd.DataFrame) -> Array:
    """Each row's `dermoscopic`, `clinical` or "", from an `image_type` column or its collection."""
    collections = map(collection_of, table["path"], table["source"], strict=True)
    types = np.array([_ONE_IMAGE_TYPE.get(c, "") for c in collections], object)
    if column := find_column(table, ["image type"]):
        for name, spellings in _TYPE_NAMES.items():
            types[table[column].str.match(spellings, case=False).to_numpy(bool)] = name
    return types.astype(str)


def credits(table: pd.DataFrame) -> list[Credit]:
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
    return [
        Credit(name=c.name, credit=c.credit, licence=c.licence, images=int(n))
        for c, n in pd.Series(found).value_counts().items()
    ]
