"""The cards of a project's images, kept so that each is analysed once."""

import json
import sqlite3
import threading
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from lesionlab.core.cache import cache_key, file_stamp
from lesionlab.core.version import __version__
from lesionlab.inference.analyzer import Analyzer
from lesionlab.web.answers import answer, model_id
from lesionlab.web.photos import Photo
from lesionlab.web.project.folder import PRIVATE, Folder

_TO_SORT_BY = ("status", "prediction", "flag", "scores", "mm_per_pixel")


class Analyses:
    """A store that cannot be read or written only costs time."""

    def __init__(self, folder: Folder) -> None:
        self._lock = threading.Lock()
        try:
            self._store = _open(str(folder.file(f"{PRIVATE}/analyses.sqlite")))
        except sqlite3.Error:
            self._store = _open(":memory:")

    def row(self, analyzer: Analyzer, photo: Photo) -> dict[str, Any]:
        """As `answer` gives it with a card, but without the thumbnail."""
        key = model_id(analyzer.model), photo.name, _stamp(photo)
        query = "SELECT answer FROM cards WHERE model = ? AND image = ? AND stamp = ?"
        if found := self._execute(query, *key):
            return json.loads(found[0][0])
        row = answer(analyzer, photo, "card")
        (card := row["card"])["picture"] = ""
        if card["status"] != "unreadable":  # its cause may be gone next time
            areas = {k: v for k, v in card["measurements"].items() if k.startswith("area")}
            brief = {name: card[name] for name in _TO_SORT_BY} | {"measurements": areas}
            values = json.dumps(brief), json.dumps(row)
            self._execute("REPLACE INTO cards VALUES (?, ?, ?, ?, ?)", *key, *values)
        return row

    def briefs(self, analyzer: Analyzer, photos: Mapping[str, Photo]) -> str:
        """As JSON, what the list needs of each photograph that has been analysed."""
        query = "SELECT image, stamp, brief FROM cards WHERE model = ?"
        members = (
            f"{json.dumps(image)}:{brief}"
            for image, stamp, brief in self._execute(query, model_id(analyzer.model))
            if image in photos and stamp == _stamp(photos[image])
        )
        return f"{{{','.join(members)}}}"

    def _execute(self, query: str, *values: object) -> list[Any]:
        with self._lock, suppress(sqlite3.Error):
            return self._store.execute(query, values).fetchall()
        return []


def _open(path: str) -> sqlite3.Connection:
    store = sqlite3.connect(path, check_same_thread=False, isolation_level=None)
    store.execute("PRAGMA synchronous = OFF")
    store.execute(
        "CREATE TABLE IF NOT EXISTS cards (model, image, stamp, brief, answer, "
        "PRIMARY KEY (model, image))"
    )
    return store


def _stamp(photo: Photo) -> bytes:
    files = [file_stamp(str(path)) for path in (photo.source, photo.mask_file) if path]
    given = repr((photo.mask, photo.stroke, photo.outline_source, photo.mm_per_pixel, photo.inputs))
    return cache_key(__version__, given, *files)
