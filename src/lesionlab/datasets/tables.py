"""Reading a spreadsheet as people save it, into a table of strings."""

import itertools
import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import FORMULA_STARTS
from lesionlab.core.progress import log
from lesionlab.datasets.sides import side_named
from lesionlab.datasets.table_formats import read_sheets
from lesionlab.images.finding import IMAGE_SUFFIXES

# Tuples of text, unlike lists, are not scanned again and again by the garbage collector.
type Row = tuple[str, ...]

# In order of preference: a path settles what a bare id leaves open.
IMAGE_COLUMNS = (
    *("path", "image path", "file path", "filepath", "file", "filename", "file name"),
    *("image", "image id", "image name", "image file", "img id", "isic id", "img", "photo", "id"),
)
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-"})
_HEADER_SEARCH_ROWS = 50
_TICKS = dict.fromkeys(("1", "1.0", "1,0", "1.00", "true", "yes", "y", "x", "✓"), True)
_TICKS |= dict.fromkeys(("0", "0.0", "0,0", "0.00", "false", "no", "n", "", "-"), False)
_WHOLE_NUMBER = re.compile(r"0*(\d+?)([.,]0)?")
_THOUSANDS = r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"


def read_table(path: Path, *, has_header: bool = True) -> pd.DataFrame:
    """Read delimited text, a workbook, JSON Lines or parquet.

    Cells are stripped strings; the index is the row number in the file.
    """
    sheets = {
        name: {n: row for n, row in enumerate(map(_tidy, rows), 1) if row}
        for name, rows in read_sheets(path).items()
    }
    names = [name for name, rows in sheets.items() if _has_image_column(rows)] or list(sheets)[:1]
    if len(names) > 1 and all(map(side_named, names)):
        parts = [_framed(sheets[name], path, has_header).assign(sheet=name) for name in names]
        return pd.concat(parts, ignore_index=True).fillna("").rename(index=lambda n: n + 2)
    if len(names) > 1:
        log.warning("%s: the sheet %s is read, and not %s.", path, names[0], some(names[1:]))
    return _framed(sheets[names[0]] if names else {}, path, has_header)


def _framed(rows: dict[int, Row], path: Path, has_header: bool) -> pd.DataFrame:
    if not rows:
        raise LesionlabError(f"{path} is empty; it needs a header and a row per image.")
    start = _header_position(top := _top(rows))
    header = top[start]
    if not has_header or any(map(_names_an_image, header)):  # as in ISIC 2016
        header = (
            ("image", "label")
            if len(header) == 2
            else tuple(f"column {i + 1}" for i in range(len(header)))
        )
        start -= 1
    places = [n for n, row in itertools.islice(rows.items(), start + 1, None) if row != header]
    widths = set(map(len, body := list(map(rows.__getitem__, places))))
    if max(widths, default=0) > len(header):
        long = next(n for n in places if len(rows[n]) > len(header))
        raise LesionlabError(
            f"{path}, row {long}, has more cells than the header; name every column, "
            "and put quotes around cells that contain the separator."
        )
    if repeated := [name for name, n in Counter(map(plain, header)).items() if name and n > 1]:
        raise LesionlabError(f"{path} has two columns named {some(repeated)}; rename one.")
    if widths != {len(header)}:
        body = [row + ("",) * (len(header) - len(row)) for row in body]
    table = pd.DataFrame(body, np.array(places, int), list(header), dtype=str)
    return table[[name for name in header if name]]


def find_column(table: pd.DataFrame, names: Iterable[str]) -> str | None:
    """The first of `names` that the table has, however it spells it."""
    columns = {_squeezed(column): column for column in table.columns}
    return next((columns[key] for key in map(_squeezed, names) if key in columns), None)


def require_column(table: pd.DataFrame, name: str, path: Path) -> str:
    if column := find_column(table, [name]):
        return column
    raise LesionlabError(f"{path} has no column {name!r}; choose from {some(table.columns, 30)}.")


def blank_missing(cells: pd.Series) -> pd.Series:
    missing = [v for v in pd.unique(np.asarray(cells)) if v.casefold() in MISSING]
    return cells.mask(cells.isin(missing), "") if missing else cells


def per_value(cells: pd.Series, function: Callable[[str], Any]) -> pd.Series:
    """Like `map`, with one call for each distinct cell."""
    codes, values = pd.factorize(cells)
    return (
        pd.Series([function(value) for value in values.tolist()]).take(codes).set_axis(cells.index)
    )


def id_key(cell: str) -> str:
    """Spreadsheets write one id as 007, 7 and 7.0."""
    if cell.isascii() and cell.isdigit():
        return cell.lstrip("0") or "0"
    simple = cell.isascii() and cell.replace("_", "", 1).isalnum()  # spares plain() a million calls
    text = cell.casefold().replace("_", " ").strip() if simple else plain(cell)
    return whole[1] if (whole := _WHOLE_NUMBER.fullmatch(text)) else text


def numbers(cells: pd.Series) -> pd.Series:
    """Parse numbers with a decimal point or comma, percentages and TRUE/FALSE; else NaN.

    A comma before three digits parts thousands, unless another cell shows it to be a decimal one.

    >>> [numbers(pd.Series(cells)).tolist() for cells in (["6,705", "514"], ["6,705", "0,5"])]
    [[6705.0, 514.0], [6.705, 0.5]]
    """
    codes, distinct = pd.factorize(cells)
    text = (
        pd.Series(distinct, dtype=str)
        .str.normalize("NFKC")
        .str.casefold()
        .replace({"true": "1", "false": "0"})
    )
    text = text.str.replace("\u2212", "-").str.replace(
        r"(?<=\d)[\s'\u2019](?=\d{3}\b)", "", regex=True
    )
    digits = text.str.replace(r"\s*%$", "", regex=True)
    commas = digits[digits.str.contains(r"^[-+\d.]*,[\d,.e+-]*$")]
    if commas.str.fullmatch(_THOUSANDS).all() and not text[commas.index].str.endswith("%").any():
        digits = digits.str.replace(",", "")
    else:
        digits = digits.str.replace(r"\.(?=.*,)", "", regex=True).str.replace(",", ".")
    values = pd.to_numeric(digits, errors="coerce").astype(float)
    return values.mask(text.str.endswith("%"), values / 100).take(codes).set_axis(cells.index)


def ticks(cells: pd.Series) -> pd.Series | None:
    """A column of 1 and 0, yes and no, or X and nothing, as booleans; None for any other."""
    if len(values := cells.unique()) > len(_TICKS) or {v.casefold() for v in values} - set(_TICKS):
        return None
    return per_value(cells, lambda value: _TICKS[value.casefold()]).astype(bool)


@lru_cache(maxsize=4096)
def _squeezed(name: str) -> str:
    return re.sub(r"[ .\-]", "", plain(name))


_IMAGE_KEYS = set(map(_squeezed, IMAGE_COLUMNS))


def _tidy(cells: Sequence[str]) -> Row:
    whole, text = tuple(map(str.strip, cells)), "".join(cells)
    if text and whole[-1] and "'" not in text and "\0" not in text:  # as nearly every row is
        return whole
    row = [cell.strip().strip("\0") for cell in cells]
    while row and not row[-1]:
        row.pop()
    # Undo the guard that our own tables put before a would-be formula.
    return tuple(c[1:] if c[:1] == "'" and c[1:].startswith(FORMULA_STARTS) else c for c in row)


def _top(rows: dict[int, Row]) -> list[Row]:
    return list(itertools.islice(rows.values(), _HEADER_SEARCH_ROWS))


def _has_image_column(rows: dict[int, Row]) -> bool:
    return any(_IMAGE_KEYS & set(map(_squeezed, row)) for row in _top(rows))


def _names_an_image(cell: str) -> bool:
    return bool(re.fullmatch(r"ISIC_\d+", cell)) or Path(cell).suffix.lower() in IMAGE_SUFFIXES


def _header_position(rows: list[Row]) -> int:
    """Skip titles: the header names an image column, or is the first row as wide as most."""
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    wide = [i for i, row in enumerate(rows) if len(row) >= usual]
    keys = [_IMAGE_KEYS & set(map(_squeezed, row)) for row in rows] + [set()]
    # Where a header's cells are merged over two rows, the lower one has every name.
    return next((i for i in wide if keys[i] and keys[i] != keys[i + 1]), wide[0])
