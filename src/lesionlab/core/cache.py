"""What was worked out from a user's files, kept in a private folder for the next run."""

import hashlib
import itertools
import os
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

MAX_CACHE_BYTES = 1_000_000_000
_KEYS_AT_ONCE = 900


def cache_folder() -> Path:
    """`LESIONLAB_CACHE`, or the platform's place. Only its owner can open it."""
    import platformdirs

    folder = Path(os.environ.get("LESIONLAB_CACHE") or platformdirs.user_cache_dir("lesionlab"))
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    return folder


def file_stamp(path: str) -> str:
    """Changes whenever the file does, even if its size and date are kept; "" if it is absent."""
    try:
        found = os.stat(path)  # noqa: PTH116 - several times faster than Path
    except OSError, ValueError:
        return ""
    name = path.rpartition(os.sep)[2]  # not the folders, whose spelling depends on where we stand
    return f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns} {name}"


def cache_key(*facts: str) -> bytes:
    return hashlib.sha256("\0".join(facts).encode(errors="backslashreplace")).digest()[:16]


def recall(keys: Iterable[bytes]) -> dict[bytes, bytes]:
    """The values that are known. A cache that cannot be read only costs time."""
    found: dict[bytes, bytes] = {}
    keys = iter(keys)
    with suppress(OSError, sqlite3.Error), closing(_connect()) as store:
        while batch := list(itertools.islice(keys, _KEYS_AT_ONCE)):
            places = ",".join("?" * len(batch))
            found.update(store.execute(f"SELECT * FROM kept WHERE key IN ({places})", batch))
    return found


def remember(values: Mapping[bytes, bytes]) -> None:
    with suppress(OSError, sqlite3.Error), closing(_connect()) as store, store:
        store.executemany("REPLACE INTO kept VALUES (?, ?)", values.items())


def _connect() -> sqlite3.Connection:
    path = cache_folder() / "images.sqlite"
    if not path.exists() or path.stat().st_size > MAX_CACHE_BYTES:
        path.unlink(missing_ok=True)
        path.touch(mode=0o600)
    store = sqlite3.connect(path)
    try:
        store.execute("CREATE TABLE IF NOT EXISTS kept (key BLOB PRIMARY KEY, value BLOB)")
    except sqlite3.DatabaseError as error:
        store.close()
        if not isinstance(error, sqlite3.OperationalError):  # damaged, and not merely locked
            path.unlink()
        raise
    return store
