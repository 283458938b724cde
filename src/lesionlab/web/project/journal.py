"""The page's edits in order, so that a spreadsheet's stale copy of the table cannot undo them."""

import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager

from lesionlab.web.project.folder import PRIVATE, Folder
from lesionlab.web.project.table import Table


class Journal:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    @property
    def revision(self) -> int:
        return self._database.execute("SELECT max(revision) FROM edits").fetchone()[0] or 0

    def add(
        self, revision: int, image: str, before: Mapping[str, str], after: Mapping[str, str]
    ) -> None:
        rows = [(revision, image, field, before[field], after[field]) for field in after]
        self._database.executemany("INSERT INTO edits VALUES (?, ?, ?, ?, ?)", rows)

    def restore(self, table: Table, images: Mapping[str, object]) -> tuple[list[str], list[str]]:
        """Redo the edits that are newer than the table, except in cells that it changed too.

        Gives the images whose edits came back, and a description of each clash.
        """
        query = "SELECT * FROM edits WHERE revision > ? ORDER BY revision"
        lost: dict[tuple[str, str], tuple[int, str, str]] = {}
        for revision, image, field, before, after in self._database.execute(
            query, [table.revision]
        ):
            _, first, _ = lost.get((image, field), (0, before, ""))
            lost[image, field] = revision, first, after
        restored, clashes = [], []
        for (image, field), (revision, before, after) in sorted(lost.items(), key=lambda i: i[1]):
            if image not in images or field not in table.record(image):
                continue
            present = table.record(image)[field]
            table.update(image, {field: after} if present == before else {}, revision)
            if present == before != after:
                restored.append(image)
            elif present != after != before:
                clashes.append(f"{image} has the {field} {present!r}, not the page's {after!r}")
        return list(dict.fromkeys(restored)), clashes


@contextmanager
def locked_journal(folder: Folder) -> Iterator[Journal]:
    """Other servers on the same folder wait meanwhile. An error takes back what was added."""
    path = folder.file(f"{PRIVATE}/edits.sqlite")
    path.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(path, timeout=10)) as database, database:
        database.execute("BEGIN IMMEDIATE")
        database.execute("CREATE TABLE IF NOT EXISTS edits (revision, image, field, before, after)")
        database.execute("CREATE INDEX IF NOT EXISTS in_order ON edits (revision)")
        yield Journal(database)
