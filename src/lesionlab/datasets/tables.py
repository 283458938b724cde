"""Reading a spreadsheet as people save it, into a table of strings."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import charset_normalizer
import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import FORMULA_STARTS
from lesionlab.images.finding import IMAGE_SUFFIXES

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
MAX_TABLE_BYTES = 500_000_000
MAX_TABLE_ROWS = 2_000_000
# In order of preference: a path settles what a bare id leaves open.
IMAGE_COLUMNS = (
    *("path", "image path", "file path", "filepath", "file", "filename", "file name"),
    *("image", "image id", "image name", "image file", "img id", "isic id", "img", "photo", "id"),
)
MISSING = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "unknown", "?", "-"})
_HEADER_SEARCH_ROWS = 50


def read_table(path: Path) -> pd.DataFrame:
    """Read CSV, TSV or xlsx.

    Cells are stripped strings; the index is the row number in the file.
    """
    if not path.is_file():
        raise LesionlabError(f"{path} is not a file; check the path.")
    if path.stat().st_size > MAX_TABLE_BYTES:
        raise LesionlabError(
            f"{path} is over the limit of {MAX_TABLE_BYTES // 10**6} MB; split it."
        )
    try:
        cells = _excel_rows(path) if path.suffix.lower() == ".xlsx" else _text_rows(path)
        rows = [(n, row) for n, row in enumerate(map(_tidy, cells), 1) if row]
    except csv.Error as error:
        raise LesionlabError(f"{path} is not a readable table ({error}); save it as CSV.") from None
    if not rows:
        raise LesionlabError(f"{path} is empty; it needs a header and a row per image.")
    start = _header_position([row for _, row in rows[:_HEADER_SEARCH_ROWS]])
    header = rows[start][1]
    if any(map(_names_an_image, header)):  # no header, as in ISIC 2016
        header = (
            ["image", "label"]
            if len(header) == 2
            else [f"column {i + 1}" for i in range(len(header))]
        )
        start -= 1
    body = [(n, row) for n, row in rows[start + 1 :] if row != header]
    if long := next((n for n, row in body if len(row) > len(header)), None):
        raise LesionlabError(
            f"{path}, row {long}, has more cells than the header; name every column, "
            "and put quotes around cells that contain the separator."
        )
    if repeated := [name for name, n in Counter(map(plain, header)).items() if name and n > 1]:
        raise LesionlabError(f"{path} has two columns named {some(repeated)}; rename one.")
    padded = [row + [""] * (len(header) - len(row)) for _, row in body]
    table = pd.DataFrame(padded, [n for n, _ in body], header, dtype=str)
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
    return cells.mask(cells.str.casefold().isin(MISSING), "")


def numbers(cells: pd.Series) -> pd.Series:
    """Parse numbers with a decimal point or comma, percentages and TRUE/FALSE; else NaN."""
    text = cells.str.casefold().replace({"true": "1", "false": "0"}).str.replace(",", ".")
    values = pd.to_numeric(text.str.rstrip("% \xa0"), errors="coerce").astype(float)
    return values.mask(text.str.endswith("%"), values / 100)


def _squeezed(name: str) -> str:
    return re.sub(r"[ .\-]", "", plain(name))


_IMAGE_KEYS = set(map(_squeezed, IMAGE_COLUMNS))


def _tidy(cells: Sequence[str]) -> list[str]:
    row = [cell.strip().strip("\0") for cell in cells]
    while row and not row[-1]:
        row.pop()
    # Undo the guard that our own tables put before a would-be formula.
    return [c[1:] if c[:1] == "'" and c[1:].startswith(FORMULA_STARTS) else c for c in row]


def _text_rows(path: Path) -> Iterator[list[str]]:
    content = path.read_bytes()
    if content.count(b"\n") > MAX_TABLE_ROWS:
        raise _too_many_rows(path)
    decoded = charset_normalizer.from_bytes(
        content, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if decoded is None:
        raise LesionlabError(f"{path} is not a text table; save it as CSV in UTF-8 or as xlsx.")
    text = re.sub(r"\A\ufeff?(sep=.\s)?", "", str(decoded))

    def parse(text: str, separator: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(
            len(row) for row in itertools.islice(parse(text[:100_000], separator), 200)
        )
        return max(((n, width) for width, n in widths.items() if width > 1), default=(0, 0))

    return parse(text, max(",;\t|", key=regularity))


def _excel_rows(path: Path) -> list[list[str]]:
    import openpyxl

    try:
        with path.open("rb") as file:
            sheets = openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets
            sheet = next(filter(_has_image_column, sheets), sheets[0])
            cells = itertools.islice(sheet.iter_rows(), MAX_TABLE_ROWS + 1)
            rows = [[_cell_text(c.value, c.number_format) for c in row] for row in cells]
    except Exception as error:  # openpyxl passes on zip, XML and key errors alike
        raise LesionlabError(
            f"{path} is not a readable workbook ({error}); save it again."
        ) from None
    if len(rows) > MAX_TABLE_ROWS:
        raise _too_many_rows(path)
    return rows


def _has_image_column(sheet: Any) -> bool:
    rows = sheet.iter_rows(max_row=_HEADER_SEARCH_ROWS, values_only=True)
    return any(_IMAGE_KEYS & {_squeezed(str(cell)) for cell in row} for row in rows)


def _cell_text(value: object, number_format: str | None) -> str:
    if isinstance(value, int) and re.fullmatch("0+", number_format or ""):
        return str(value).zfill(len(number_format or ""))  # the leading zeros that the user sees
    return "" if value is None else str(value)


def _too_many_rows(path: Path) -> LesionlabError:
    return LesionlabError(f"{path} is over the limit of {MAX_TABLE_ROWS:,} rows; split it.")


def _names_an_image(cell: str) -> bool:
    return bool(re.fullmatch(r"ISIC_\d+", cell)) or Path(cell).suffix.lower() in IMAGE_SUFFIXES


def _header_position(rows: list[list[str]]) -> int:
    """Skip titles: the header names an image column, or is the first row as wide as most."""
    usual = Counter(map(len, reversed(rows))).most_common(1)[0][0]
    wide = [i for i, row in enumerate(rows) if len(row) >= usual]
    return next((i for i in wide if _IMAGE_KEYS & set(map(_squeezed, rows[i]))), wide[0])
