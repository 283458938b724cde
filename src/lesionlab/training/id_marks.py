"""Remembering which patients and lesions trained a model, without storing their ids.

Ids such as 1, 2, 3 recur between clinics, so an equal id counts only with further evidence: that
it is a public archive's, that both sets are parts of one folder, or that record numbers recur.
"""

import hashlib
import math
import os
import re
from collections.abc import Iterator

import numpy as np
from scipy.special import bdtrc

from lesionlab.core.types import Array
from lesionlab.datasets.dataset import Dataset
from lesionlab.datasets.groups import WRITTEN_GROUP
from lesionlab.datasets.sides import collection_folder
from lesionlab.datasets.tables import id_key

_WORLDWIDE = re.compile(r"(ham|il|ip|bcn|msk\d) \d{7}|[0-9a-f-]{24,}")
_LONG_NUMBER = re.compile(r"[1-9]\d{4,}")
_SPARSE = 20  # record numbers lie further apart than this, and those of a counter do not
# A record number could be found by trying them all, so its mark is cut short until about one in a
# hundred of all numbers fits some mark. Only many fits at once then mean anything.
_NUMBERS_PER_FIT = 100
_CHANCE = 1e-4
_FULL_BITS = 63


def id_marks(data: Dataset) -> Array:
    """Sorted hashes. Each starts with a 1 bit, which shows its length."""
    exact, numbers = _tokens(data, every_lesion=True)
    bits = math.ceil(math.log2(_NUMBERS_PER_FIT * max(len(numbers), 1)))
    marks = {_mark(t, _FULL_BITS) for t in exact} | {_mark(t, bits) for t in numbers}
    return np.array(sorted(marks), np.uint64)


def marked_rows(marks: Array, data: Dataset) -> Array:
    """The rows of the patients and lesions that `marks` remembers."""
    found, known = np.zeros(len(data), bool), set(marks.tolist())
    if data.leaky or not known:
        return found
    exact, numbers = _tokens(data, every_lesion=False)
    fits = [rows for token, rows in exact.items() if _mark(token, _FULL_BITS) in known]
    for bits in {mark.bit_length() - 1 for mark in known} - {_FULL_BITS}:
        short = [rows for token, rows in numbers.items() if _mark(token, bits) in known]
        by_chance = sum(mark >> bits == 1 for mark in known) / 2**bits
        if short and bdtrc(len(short) - 1, len(numbers), by_chance) < _CHANCE:
            fits += short
    found[[row for rows in fits for row in rows]] = True
    return found


def _mark(token: str, bits: int) -> int:
    digest = hashlib.sha256(token.encode(errors="backslashreplace")).digest()
    return 1 << bits | int.from_bytes(digest[:8]) % 2**bits


def _tokens(data: Dataset, *, every_lesion: bool) -> tuple[dict[str, list[int]], ...]:
    """The rows of each text to hash in full, and of each record number."""
    places = {f"{f}{os.sep}": str(collection_folder(f)) for f in data.folders}
    paths = data.table["path"].tolist()
    exact: dict[str, list[int]] = {}
    numbers: dict[str, list[int]] = {}
    for kind, ids in _ids(data, every_lesion):
        sparse = _are_sparse(set(ids))
        for row, name in ((row, name) for row, name in enumerate(ids) if name):
            if _WORLDWIDE.fullmatch(name):
                exact.setdefault(name, []).append(row)
                continue
            inside = (
                p
                for folder, p in places.items()
                if len(places) == 1 or paths[row].startswith(folder)
            )
            if place := next(inside, ""):
                exact.setdefault(f"{place}\n{kind}\n{name}", []).append(row)
            if sparse:
                numbers.setdefault(f"{kind}\n{name}", []).append(row)
    return exact, numbers


def _ids(data: Dataset, every_lesion: bool) -> Iterator[tuple[str, list[str]]]:
    table = data.table
    # Lesion ids repeat across patients, so they are asked about only where no patient is named.
    lesions = table["lesion"].where(every_lesion | (table["patient"] == ""), "")
    groups = table["group"].mask(table["group"].str.contains(WRITTEN_GROUP), "")
    for kind, cells in (("patient", table["patient"]), ("lesion", lesions), ("group", groups)):
        yield kind, list(map(id_key, cells.tolist()))


def _are_sparse(ids: set[str]) -> bool:
    found = sorted({int(n[0][:18]) for name in ids if (n := _LONG_NUMBER.search(name))})
    return len(found) > max(1, len(ids) / 2) and float(np.median(np.diff(found))) > _SPARSE
