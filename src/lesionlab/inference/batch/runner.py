"""Running one task over many files: in order, on all cores or a cluster, and resumably."""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path

from lesionlab.core.errors import LesionlabError, UnreadableImageError, UnusableMaskError
from lesionlab.core.progress import Progress, log, silent, tracked
from lesionlab.core.version import __version__
from lesionlab.images.decode import OUT_OF_MEMORY, is_out_of_memory
from lesionlab.inference.batch.crashes import OpenImages
from lesionlab.inference.result import Result
from lesionlab.parallel.threads import ordered_map

_JOURNAL_FORMAT = 2  # an image that is recorded in another is done again


@dataclass(frozen=True, slots=True)
class Item:
    name: str  # as the user wrote it; the other paths are absolute, for workers elsewhere
    path: str
    given_mask: str = ""
    mask_out: str = ""
    stages_out: str = ""
    metadata: tuple[tuple[str, str], ...] = ()  # its row of `analyze --table`


@dataclass(frozen=True)
class Batch:
    workers: int | None = None
    scheduler: str | None = None
    progress: Progress = silent

    def __post_init__(self) -> None:
        if self.workers is not None and self.workers < 1:
            raise LesionlabError(f"--workers must be at least 1, not {self.workers}.")

    def run(
        self,
        task: Callable[[Item], Result],
        items: Sequence[Item],
        journal: Path | None = None,
        settings: str = "",
    ) -> Iterator[Result]:
        """With a `journal`, an item is done again only if its files or the `settings` changed."""
        results = (
            self._fresh(task, items)
            if journal is None
            else self._resumed(task, items, journal, settings)
        )
        return tracked(results, len(items), "Images", self.progress)

    def _fresh(self, task: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
        if self.scheduler:
            from lesionlab.parallel.cluster import cluster_map

            return cluster_map(_Guarded(task), items, self.scheduler, _killed_its_worker)
        if len(items) == 1:
            return map(_Guarded(task), items)
        return ordered_map(_Guarded(task), items, self.workers)

    def _resumed(
        self, task: Callable[[Item], Result], items: Sequence[Item], path: Path, settings: str
    ) -> Iterator[Result]:
        with closing(_Journal(path, settings)) as journal:
            stamps = [journal.stamp(item) for item in items]
            done = journal.finished(items, stamps)
            if any(done):
                log.info("%s of the images are already done.", f"{sum(done):,}")
            (marks := path.with_suffix(".open")).mkdir(exist_ok=True)
            fresh = self._fresh(
                task if self.scheduler else _watched(task, OpenImages(marks)),
                [item for item, skip in zip(items, done, strict=True) if not skip],
            )
            for item, stamp, skip in zip(items, stamps, done, strict=True):
                if skip:
                    yield journal.get(item)
                else:
                    journal.put(item, stamp, result := next(fresh))
                    yield result
            next(fresh, None)  # lets it close its workers
            with suppress(OSError):  # it stays while it marks an image that crashes
                marks.rmdir()


@dataclass(frozen=True)
class _Guarded:
    task: Callable[[Item], Result]

    def __call__(self, item: Item) -> Result:
        try:
            return self.task(item)
        except UnreadableImageError as error:
            return Result(item.name, "unreadable", error.reason)
        except UnusableMaskError as error:
            return Result(item.name, "unreadable", f"its mask {error}")
        except Exception as error:
            if not is_out_of_memory(error):
                raise
            return Result(item.name, "unreadable", OUT_OF_MEMORY)


def _watched(task: Callable[[Item], Result], images: OpenImages) -> Callable[[Item], Result]:
    def run(item: Item) -> Result:
        if images.crashes(item.path):
            return _killed_its_worker(item)
        with images.working_on(item.path):
            return task(item)

    return run


def _killed_its_worker(item: Item) -> Result:
    return Result(
        item.name, "unreadable", "it crashed the worker that read it; export the image again"
    )


class _Journal:
    """Finished results by file. SQLite keeps it whole through a kill or a full disk."""

    def __init__(self, path: Path, settings: str) -> None:
        self._settings = f"{__version__} {_JOURNAL_FORMAT} {settings}"
        path.parent.mkdir(parents=True, exist_ok=True)
        self._path, self._database = path, sqlite3.connect(path, timeout=1)
        self._committed = time.monotonic()
        self._execute("PRAGMA synchronous = NORMAL")
        self._execute(
            "CREATE TABLE IF NOT EXISTS done (path BLOB PRIMARY KEY, stamp BLOB, outputs TEXT, "
            "result BLOB)"
        )

    def _execute(self, query: str, *values: object) -> sqlite3.Cursor:
        try:
            return self._database.execute(query, values)
        except sqlite3.Error as error:
            raise LesionlabError(
                f"Cannot record progress in {self._path} ({error}); free some space, "
                "end any other run into this place, or delete that file."
            ) from None

    def stamp(self, item: Item) -> bytes:
        return hashlib.sha1(
            ascii((self._settings, item, _states(item.path, item.given_mask))).encode()
        ).digest()

    def finished(self, items: Sequence[Item], stamps: Sequence[bytes]) -> list[bool]:
        outputs = dict(self._execute("SELECT stamp, outputs FROM done"))
        return [
            stamp in outputs and outputs[stamp] == _states(item.mask_out, item.stages_out)
            for item, stamp in zip(items, stamps, strict=True)
        ]

    def get(self, item: Item) -> Result:
        return Result.from_bytes(
            self._execute(
                "SELECT result FROM done WHERE path = ?", os.fsencode(item.path)
            ).fetchone()[0]
        )

    def put(self, item: Item, stamp: bytes, result: Result) -> None:
        if result.status != "unreadable":  # its cause may be gone next time
            outputs = _states(item.mask_out, item.stages_out)
            self._execute(
                "REPLACE INTO done VALUES (?, ?, ?, ?)",
                os.fsencode(item.path),
                stamp,
                outputs,
                result.to_bytes(),
            )
        if time.monotonic() - self._committed > 1:
            self._commit()

    def _commit(self) -> None:
        if self._database.in_transaction:
            self._execute("COMMIT")
        self._committed = time.monotonic()

    def close(self) -> None:
        with closing(self._database):
            self._commit()


def _states(*paths: str) -> str:
    return str([_state(path) if path else None for path in paths])


def _state(path: str) -> tuple[int, int] | None:
    try:
        found = os.stat(path)  # noqa: PTH116 - several times faster than Path
    except OSError:
        return None
    return found.st_size, found.st_mtime_ns
