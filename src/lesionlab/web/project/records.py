"""Reading and editing what a project says of its images, beside other tabs and spreadsheets."""

import hashlib
import os
import sqlite3
import threading
import time
from collections.abc import Sequence
from typing import Any

from lesionlab.core.errors import LesionlabError, some
from lesionlab.web.project.folder import PRIVATE, Folder
from lesionlab.web.project.journal import Journal, locked_journal
from lesionlab.web.project.outlines import cell_and_content, retire
from lesionlab.web.project.table import TABLE, Record, Table

_SETTLE_SECONDS = 0.1
_SOURCE_OF = {"diagnosis": "diagnosis_source", "mask": "outline_source"}


class ConflictError(LesionlabError):
    """Someone else changed these fields. `theirs` has their values."""

    def __init__(self, image: str, theirs: Record) -> None:
        super().__init__(f"{image} was changed in another tab or program meanwhile.")
        self.theirs = theirs


class StorageError(LesionlabError):
    def __init__(self, folder: Folder, error: Exception) -> None:
        super().__init__(
            f"Cannot write to {folder.root} ({getattr(error, 'strerror', None) or error}); free "
            f"some space, allow writing there, or close {TABLE} in other programs."
        )


class Records:
    """`version` changes whenever the table does."""

    def __init__(self, folder: Folder, inputs: Sequence[str] = ()) -> None:
        self._folder, self._inputs, self._lock = folder, inputs, threading.Lock()
        self._content: bytes | None = None  # of the file, when `_table` was last in step with it
        self._notices: dict[str, str] = {}
        self._follow_file()
        if not os.access(folder.root, os.W_OK):
            self._notices["storage"] = str(StorageError(folder, OSError("it is read-only")))

    def since(self, version: str = "") -> dict[str, Any]:
        """The present `version`, `notices` by topic and, if it is another, every filled cell."""
        with self._lock:
            self._follow_file()
            found: dict[str, Any] = {"version": self._version(), "notices": dict(self._notices)}
            if found["version"] != version:
                found["records"] = {
                    image: {
                        field: cell for field, cell in self._table.record(image).items() if cell
                    }
                    for image in self._folder.images
                }
            return found

    def all(self) -> dict[str, Record]:
        with self._lock:
            self._follow_file()
            return {image: self._table.record(image) for image in self._folder.images}

    def edit(self, image: str, before: Record, after: Record) -> dict[str, Any]:
        """Set the fields of `after`, provided that they still hold the values in `before`."""
        self._folder.image(image)
        with self._lock:
            try:
                with locked_journal(self._folder) as journal:
                    self._refresh(journal)
                    earlier, replaced = self._version(), self._table.record(image)["mask"]
                    self._apply(journal, image, before, after)
                    if replaced != (record := self._table.record(image))["mask"]:
                        retire(self._folder, replaced)
            except (OSError, sqlite3.Error) as error:
                self._content = None  # the table in memory may be ahead of the file
                raise StorageError(self._folder, error) from None
            self._notices.pop("storage", None)
            return {"record": record, "earlier": earlier, "version": self._version()}

    def _apply(self, journal: Journal, image: str, before: Record, after: Record) -> None:
        present, after, mask = self._table.record(image), dict(after), b""
        if unknown := after.keys() - present.keys():
            raise LesionlabError(f"A record has no field {some(unknown)}.")
        if after.get("mask"):
            source: Any = (present | after)["outline_source"]
            after["mask"], mask = cell_and_content(self._folder, image, after["mask"], source)
        # An edit that is already there is one whose answer got lost, and no conflict.
        if clashing := [f for f in after if present[f] not in (before.get(f, ""), after[f])]:
            clashing += [_SOURCE_OF[field] for field in clashing if field in _SOURCE_OF]
            raise ConflictError(image, {field: present[field] for field in clashing})
        if mask:
            self._folder.write(after["mask"], mask)
        revision = max(self._table.revision, journal.revision) + 1
        journal.add(revision, image, present, after)
        self._table.update(image, after, revision)
        self._write()

    def _version(self) -> str:
        return hashlib.sha1(b"%d %b" % (len(self._folder.images), self._content or b"")).hexdigest()

    def _file_content(self) -> bytes:
        return path.read_bytes() if (path := self._folder.file(TABLE)).exists() else b""

    def _follow_file(self) -> None:
        if self._file_content() == self._content:
            return
        try:
            with locked_journal(self._folder) as journal:
                self._refresh(journal)
        except (OSError, sqlite3.Error) as error:
            self._notices["storage"] = str(StorageError(self._folder, error))
            if self._file_content() != self._content:
                self._read()

    def _read(self) -> None:
        content = self._file_content()
        while self._content is not None:  # the other program may be half way through saving
            time.sleep(_SETTLE_SECONDS)
            if content == (content := self._file_content()):
                break
        self._table, self._content = Table(self._folder, self._inputs), content
        self._notices |= {f"import {n}": note for n, note in enumerate(self._table.notes)}

    def _refresh(self, journal: Journal) -> None:
        if self._file_content() == self._content:
            return
        self._read()
        restored, clashes = journal.restore(self._table, self._folder.images)
        if restored or clashes:
            self._notices["stale"] = _stale_notice(restored, clashes)
            self._write(keep_a_copy=True)

    def _write(self, *, keep_a_copy: bool = False) -> None:
        if self._content and (keep_a_copy or not self._table.is_a_projects):
            self._folder.write(f"{PRIVATE}/labels-{self._version()[:8]}.csv", self._content)
        self._folder.write(TABLE, content := self._table.content())
        self._content, self._table.is_a_projects = content, True


def _stale_notice(restored: list[str], clashes: list[str]) -> str:
    parts = [
        f"Another program saved an older copy of {TABLE}; open the table there again.",
        f"The page's newer edits are back for {some(restored)}." if restored else "",
        f"Where both changed a cell, its value stays: {some(clashes, 20)}." if clashes else "",
    ]
    return " ".join(filter(None, parts))
