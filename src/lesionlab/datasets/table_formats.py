"""The rows of each file format that a table comes in."""

import csv
import io
import itertools
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from lesionlab.core.errors import LesionlabError

type Rows = Iterable[Sequence[str]]
type Span = tuple[tuple[int, int], tuple[int, int]]

_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_JSON_LINES = (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".parquet", *_JSON_LINES, *_WORKBOOKS)
MAX_TABLE_BYTES = 500_000_000
MAX_TABLE_ROWS = 2_000_000
_UNICODE = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be")
# Short tables tell these apart too poorly to be read, but well enough to be refused.
_REGIONAL = ("cp1250", "cp1251", "cp1253", "cp1256", "gb18030", "cp932", "cp949")
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def read_sheets(path: Path) -> dict[str, Rows]:
    """Rows of text by sheet. Only a workbook has more than one."""
    if not path.is_file():
        raise LesionlabError(f"{path} is not a file; check the path.")
    _check_size(path, size=path.stat().st_size)
    suffix = path.suffix.lower()
    if suffix not in (*_WORKBOOKS, *_JSON_LINES, ".parquet"):
        return {"": _delimited_rows(path)}
    try:
        if suffix in _WORKBOOKS:
            return _workbook_sheets(path)
        return {"": _parquet_rows(path) if suffix == ".parquet" else _json_rows(path)}
    except LesionlabError:
        raise
    except Exception as error:  # each library passes on zip, XML and key errors of its own
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> LesionlabError:
    return LesionlabError(f"{path} is not a readable table ({error}); save it again, or as CSV.")


def _check_size(path: Path, *, size: int = 0, rows: int = 0) -> None:
    if size > MAX_TABLE_BYTES or rows > MAX_TABLE_ROWS:
        limit = f"{MAX_TABLE_ROWS:,} rows" if rows else f"{MAX_TABLE_BYTES // 10**6} MB"
        raise LesionlabError(f"{path} is over the limit of {limit}; split it.")


def _text(path: Path) -> str:
    content = path.read_bytes()
    _check_size(path, rows=content.count(b"\n"))
    if content.isascii() and b"\0" not in content:  # spares the import
        return content.decode()
    import chardet

    # Only accented cells tell encodings apart, and ids would drown them. UTF-16 shows in its zeros.
    lines = (line for line in io.BytesIO(content) if not line.isascii())
    cells = (
        cell for line in lines for cell in re.split(rb"[,;\t\r\n]", line) if not cell.isascii()
    )
    telling = content if b"\0" in content else b" ".join(dict.fromkeys(cells))
    encodings = (*_UNICODE, "cp1252", *_REGIONAL)
    found = chardet.detect(telling, include_encodings=encodings)["encoding"]
    text = content.decode(found or "ascii", "replace")
    if not found or not (found.lower() in _UNICODE or text == content.decode("cp1252", "replace")):
        raise LesionlabError(
            f"{path} is not text in UTF-8, UTF-16 or Windows-1252"
            f"{f' (its encoding may be {found})' if found else ''}; save it as CSV UTF-8 or xlsx."
        )
    return text.removeprefix("\ufeff")


def _delimited_rows(path: Path) -> Iterator[list[str]]:
    text = re.sub(r"\Asep=.\s", "", _text(path))

    def parse(text: str, separator: str) -> Iterator[list[str]]:
        return csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)

    def regularity(separator: str) -> tuple[int, int]:
        widths = Counter(
            len(row) for row in itertools.islice(parse(text[:100_000], separator), 200)
        )
        return max(((n, width) for width, n in widths.items() if width > 1), default=(0, 0))

    try:
        yield from parse(text, max(",;\t|", key=regularity))
    except csv.Error as error:
        raise _unreadable(path, error) from None


def _json_rows(path: Path) -> Rows:
    records = [json.loads(line) for line in _text(path).split("\n") if line.strip()]
    return _frame_rows(pd.DataFrame(records, dtype=object))


def _parquet_rows(path: Path) -> Rows:
    import fastparquet

    with path.open("rb") as file:
        table = fastparquet.ParquetFile(file)
        _check_size(path, rows=table.count())
        return _frame_rows(table.to_pandas(index=False).astype(object))


def _frame_rows(table: pd.DataFrame) -> Rows:
    rows = table.where(table.notna(), None).itertuples(index=False)
    return [list(map(_cell_text, row)) for row in (table.columns, *rows)]


def _workbook_sheets(path: Path) -> dict[str, Rows]:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            _check_size(path, size=sum(member.file_size for member in archive.infolist()))
    merged = _ods_spans(path) if path.suffix.lower() == ".ods" else None
    sheets: dict[str, Rows] = {}
    with path.open("rb") as file, CalamineWorkbook.from_filelike(file) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=merged is None)
            rows = [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
            spans = sheet.merged_cell_ranges if merged is None else merged[name]
            # A cell merged down a column, such as a patient's id, holds for each of its rows.
            for (top, column), (bottom, _) in spans or ():
                for row in rows[top + 1 : bottom + 1]:
                    row[column : column + 1] = rows[top][column : column + 1]
            sheets[name] = rows
    return sheets


def _ods_spans(path: Path) -> dict[str, list[Span]]:
    """Each sheet's merged cells, which calamine reports for the other formats only."""
    from xml.etree import ElementTree

    with zipfile.ZipFile(path) as archive:
        content = ElementTree.fromstring(archive.read("content.xml"))
    found: dict[str, list[Span]] = {}
    for sheet in content.iter(f"{_ODS}table"):
        spans, top = found.setdefault(sheet.get(f"{_ODS}name", ""), []), 0
        for row in sheet.iter(f"{_ODS}table-row"):
            column = 0
            for cell in row:
                if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                    spans.append(((top, column), (top + height - 1, column)))
                column += int(cell.get(f"{_ODS}number-columns-repeated", 1))
            top += int(row.get(f"{_ODS}number-rows-repeated", 1))
    return found


def _cell_text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return "" if value is None else str(value)
