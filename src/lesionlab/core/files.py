"""Writing files so that a failure never damages what was there."""

import csv
import functools
import hashlib
import itertools
import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from lesionlab.core.errors import LesionlabError

type AnyPath = str | os.PathLike[str]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LONGEST_NAME = 255  # bytes


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name beside `path`, and rename it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary = path.with_name(f".{os.urandom(8).hex()}.tmp")
    try:
        yield temporary
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)


def check_writable(path: Path, *, folder: bool = False) -> None:
    """Fail before the work, not after it, if the file or folder cannot be written."""
    if path.exists() and path.is_dir() != folder:
        found, wanted = ("file", "folder") if folder else ("folder", "file")
        raise LesionlabError(f"{path} is a {found}; give the name of a {wanted} to write.")
    parent = next(
        p for p in (path.absolute() / "_" if folder else path.absolute()).parents if p.exists()
    )
    if not parent.is_dir() or not os.access(parent, os.W_OK):
        raise LesionlabError(f"Cannot write to {parent}; choose another place for {path.name}.")


def check_not_input(path: Path, inputs: Iterable[AnyPath | None]) -> None:
    if path.exists() and any(
        given and Path(given).exists() and path.samefile(given) for given in inputs
    ):
        raise LesionlabError(f"{path} is an input and would be overwritten; choose another --out.")


def read_head(path: AnyPath, count: int = 256) -> bytes:
    """A file's first bytes; none if it cannot be read."""
    try:
        if not os.path.isfile(path):  # noqa: PTH113 - opening a pipe would wait for ever
            return b""
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123 - no Path for each image
            return file.read(count)
    except OSError:
        return b""


def common_folders(folders: Iterable[str]) -> list[str]:
    """The deepest folder that holds them all; on Windows, one for each drive."""
    drives: dict[str, list[str]] = {}
    for folder in map(os.path.abspath, set(folders)):
        drives.setdefault(os.path.splitdrive(folder)[0].casefold(), []).append(folder)
    return [os.path.commonpath(drives[drive]) for drive in sorted(drives)]


def _at_last_slash(files: Iterable[str]) -> Iterator[tuple[str, str, str]]:
    """Many times faster than `os.path.split`. Windows takes both kinds of slash."""
    return (file.replace("/", os.path.sep).rpartition(os.path.sep) for file in files)


def folders_of(files: Iterable[str]) -> list[str]:
    return common_folders({folder + slash for folder, slash, _ in _at_last_slash(files)})


def absolute_paths(files: Iterable[str]) -> list[str]:
    """`os.path.abspath` of each, worked out once for each folder. Links keep their names.

    >>> absolute_paths(["a", "b/../c", "/d"]) == list(map(os.path.abspath, ["a", "c", "/d"]))
    True
    """
    start = functools.cache(lambda folder: os.path.abspath(folder + "_")[:-1])  # noqa: PTH100
    return [start(folder + slash) + name for folder, slash, name in _at_last_slash(files)]


def names_below(files: Sequence[str], roots: Sequence[str]) -> list[str]:
    """Absolute paths as names below their `common_folders`, led by the drive if there are several.

    >>> names_below(["/d/a.jpg", "/d/e/b.jpg"], ["/d"])
    ['a.jpg', 'e/b.jpg']
    """
    if len(roots) == 1:
        names = [file[len(roots[0]) :] for file in files]
    else:
        names = [file.replace(":", "", 1) for file in files]
    return [name.replace(os.path.sep, "/").lstrip("/") for name in names]


def relative_path(path: str, start: str) -> str:
    try:
        return os.path.relpath(path, start)
    except ValueError:  # on another drive
        return path


def fitting_name(stem: str, ending: str) -> str:
    """`stem + ending`, with the stem cut and marked if no file system would take the name.

    >>> name = fitting_name("a" * 300, ".png")
    >>> len(name), name[-16:]
    (255, 'aaa~003ef1ba.png')
    """
    encoded, room = os.fsencode(stem), _LONGEST_NAME - len(os.fsencode(ending))
    if len(encoded) <= room:
        return stem + ending
    mark = f"~{hashlib.sha1(encoded).hexdigest()[:8]}"
    return encoded[: room - len(mark)].decode(errors="ignore") + mark + ending


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from running a cell as a formula.

    >>> as_text("=1+1"), as_text(-1.5)
    ("'=1+1", -1.5)
    """
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell


def row_writer(file: TextIO, columns: Sequence[str]) -> Callable[[Mapping[str, Any]], object]:
    """Write the header, and return a function that writes one row.

    Absent keys become empty cells.
    """
    writer = csv.writer(file)
    writer.writerow(map(as_text, columns))
    return lambda row: writer.writerow(map(as_text, map(row.get, columns)))


@contextmanager
def csv_writer(
    path: Path, columns: Sequence[str]
) -> Iterator[Callable[[Mapping[str, Any]], object]]:
    with _table_file(path) as file:
        yield row_writer(file, columns)


@contextmanager
def _table_file(path: Path) -> Iterator[TextIO]:
    with (
        replacing(path) as temporary,
        temporary.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file,
    ):
        yield file


def write_csv(path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    with csv_writer(path, columns) as write:
        for row in rows:
            write(row)


def write_columns(path: Path, columns: Mapping[str, Iterable[Any]]) -> None:
    """Like `write_csv`, and faster for a table that is already whole."""
    cells = (map(as_text, itertools.chain([name], columns[name])) for name in columns)
    with _table_file(path) as file:
        csv.writer(file).writerows(zip(*cells, strict=True))


def write_text(path: Path, text: str) -> None:
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace")


def write_json(path: Path, content: Any) -> None:
    write_text(path, json.dumps(content, indent=2, allow_nan=False) + "\n")
