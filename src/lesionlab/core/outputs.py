"""The output guard: a command replaces only what an earlier run of the same job wrote.

A job is a command and the images that it covers. Its options may change from run to run.
"""

import hashlib
import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import (
    AnyPath,
    check_not_input,
    check_writable,
    read_head,
    relative_path,
    write_json,
)
from lesionlab.core.progress import log

RECORDS = ".lesionlab-outputs"
_REMEDY = "choose another --out, or move or delete that file"

# How each command's files begin. They identify a file that has come without its record.
_TITLE = rb"<!doctype html>.{0,200}<title>%b - lesionlab</title>"
_MODEL = [rb"PK\x03\x04.{26}manifest\.json"]
_FIGURE = [
    rb"<\?xml.{0,900}<dc:title>lesionlab</dc:title>",
    rb"%PDF-1\.\d\n%\xec\xe5\xf3\xe9\xef\n",
]
_SCORED_IMAGES = rb"image,label,group,status,reason[^\r]*\r\n"
_BEGINNINGS = {
    "analyze": [
        rb"image,status,reason,prediction,flag,prior,(\"?p_[^\r]*?,)mask"
        rb"(,area_[\w,]*,runs_off_frame)?(,image_type)?(,possible)?"
        rb"(,area_mm2,diameter_mm,perimeter_mm)?\r\n",
        rb"lesion_id,patient_id,photos,status,reason,prediction,",
        rb"image,[^\r]*\r\n[^\r,]*(,[\d.e-]+){2,}\r\n",
        _TITLE % b"Analysis",
    ],
    "segment": [rb"image,status,reason,mask\r\n"],
    "features": [
        rb"image,status,reason,(area|red|edge|embedding)_",
        rb"PK\x03\x04.{26}features\.npy",
    ],
    "evaluate": [
        _SCORED_IMAGES,
        rb'{\s+"images": \d+,\s+"groups"',
        _TITLE % b"Evaluation",
        rb"characteristic,value,[^\r]*\r\n",
        rb"# Methods\n\n<!-- Written by lesionlab",
        *_FIGURE,
    ],
    "compare": [
        rb"method,[^\r]*,error\r\n",
        rb'{\s+"ranking"',
        _TITLE % b"Comparison",
        _SCORED_IMAGES,
        *_MODEL,
        *_FIGURE,
    ],
    "audit": [
        rb"first,second,kind,[^\r]*,second_label\r\n",
        rb'{\s+"counts"',
        _TITLE % b"Audit",
        rb"rank,image,label,suggested,[^\r]*\r\n",
    ],
    "split": [rb"image,split(,fold)?(,group)?\r\n"],
    "change": [rb'{\s+"aligned": (true|false),\s+"area_ratio"', _TITLE % b"Change"],
    "train": _MODEL,
    "calibrate": _MODEL,
    "export": [rb"\x08.\x12\x09lesionlab"],
}


class Outputs:
    """The files of one job. Make it before the work, and write them inside `writing()`.

    `sources` are the files and folders that the job covers, and `inputs` the files that it reads.
    `obsolete` are files that the job writes under other options; an earlier run's are removed.
    `sources_of` tells what a file covers that has come without its record.
    """

    def __init__(
        self,
        command: str,
        files: Iterable[AnyPath],
        sources: Iterable[AnyPath],
        *,
        inputs: Iterable[AnyPath | None] = (),
        obsolete: Iterable[AnyPath] = (),
        sources_of: Callable[[Path], Iterable[str]] = lambda _: (),
    ) -> None:
        self._command, self._sources_of = command, sources_of
        self._files, self._obsolete = list(map(Path, files)), list(map(Path, obsolete))
        self._sources = {os.path.realpath(source) for source in sources}
        inputs = list(inputs)
        for file in self._files:
            check_writable(file)
            check_not_input(file, inputs)
        self._check()

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Record each file that is written inside, even if a later one fails."""
        self._check()  # the work may have taken hours
        before = {file: _state(file) for file in self._files}
        unrecorded = {
            file: file.read_bytes()
            for file in self._files
            if _has_content(file) and not _record_of(file) and file.suffix != ".html"
        }
        obsolete = [f for f in self._obsolete if _has_content(f) and not self._objection(f)]
        try:
            yield
        finally:
            for file in self._files:
                if _state(file) not in (None, before[file]):
                    self._record(file)
                    if file in unrecorded:
                        _keep_copy(file, unrecorded[file])
        for file in obsolete:
            if _record_of(file) or file.suffix == ".html":
                file.unlink()
                _record_path(file).unlink(missing_ok=True)

    def _check(self) -> None:
        for file in self._files:
            if _has_content(file) and (objection := self._objection(file)):
                raise LesionlabError(f"{file} {objection} and would be overwritten; {_REMEDY}.")

    def _objection(self, file: Path) -> str:
        if record := _record_of(file):
            if record["command"] != self._command:
                return f"was written by `{record['command']}`"
            if record["sha256"] != _digest(file):
                return "has been changed since lesionlab wrote it"
            earlier = [str(file.parent / source) for source in record["sources"]]
        else:
            start = read_head(file, 20_000)
            if not any(re.match(form, start, re.DOTALL) for form in _BEGINNINGS[self._command]):
                return "is your own file, or another command's,"
            earlier = list(self._sources_of(file))
        others = [path for path in map(os.path.realpath, earlier) if not self._covers(path)]
        # An image that has since been deleted does not make this another job.
        if others and (len(others) == len(earlier) or any(map(os.path.exists, others))):
            return f"holds the results for other images ({some(others, 2)})"
        return ""

    def _covers(self, path: str) -> bool:
        return path in self._sources or any(str(p) in self._sources for p in Path(path).parents)

    def _record(self, file: Path) -> None:
        # Relative, so that a project can be moved as a whole.
        here = os.path.realpath(file.parent)
        sources = sorted(relative_path(source, here) for source in self._sources)
        write_json(
            _record_path(file),
            {"command": self._command, "sha256": _digest(file), "sources": sources},
        )


def _record_path(file: Path) -> Path:
    return file.parent / RECORDS / file.name


def _record_of(file: Path) -> dict[str, Any]:
    try:
        record = json.loads(_record_path(file).read_bytes())
        return {key: record[key] for key in ("command", "sha256", "sources")}
    except OSError, ValueError, LookupError, TypeError:
        return {}


def _keep_copy(file: Path, content: bytes) -> None:
    """Without a record, an edit to the replaced file cannot be ruled out."""
    if content != file.read_bytes():
        mark = hashlib.sha256(content).hexdigest()[:8]
        (copy := file.with_name(f"{file.name[:50]}.{mark}.bak")).write_bytes(content)
        log.info("The earlier %s is kept as %s.", file.name, copy)


def _has_content(file: Path) -> bool:
    return file.is_file() and file.stat().st_size > 0


def _state(file: Path) -> tuple[int, int] | None:
    return (file.stat().st_ino, file.stat().st_mtime_ns) if file.is_file() else None


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()
