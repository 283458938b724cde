"""Progress and exit statuses."""

import shutil
import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import Progress

_QUIET_SECONDS = 1  # a quick job shows no progress
_SETTLING_SECONDS = 0.2  # before this, a phase's rate says nothing of the time left
_LOG_SECONDS = 15
_BAR = "{desc}: {percentage:.0f}% |{bar}|{postfix}, {remaining} left"


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A live line on a terminal, and one now and then in a log."""
    live = sys.stderr.isatty()
    phase_now, first, shown = "", (0.0, 0.0), time.monotonic()
    pause: float = _QUIET_SECONDS

    def update(phase: str, done: float, detail: str) -> None:
        nonlocal phase_now, first, shown, pause
        now = time.monotonic()
        if phase != phase_now or done < first[1]:
            phase_now, first = phase, (now, done)
        if now - shown < pause or now - first[0] < _SETTLING_SECONDS or done <= first[1]:
            return
        from tqdm import tqdm  # only now, so that a quick job never pays for the import

        shown, width = now, shutil.get_terminal_size().columns - 1 if live else None
        line = tqdm.format_meter(
            done,
            1,
            now - first[0],
            width,
            phase,
            postfix=detail,
            initial=first[1],
            bar_format=_BAR if live else _BAR.replace(" |{bar}|", ""),
        )
        if live:
            # The cursor goes back, so that whatever is printed next takes this line's place.
            print(f"\x1b[K{line}", end="\r", file=sys.stderr)
        else:
            print(line, file=sys.stderr)
        sys.stderr.flush()
        pause = 0.2 if live else _LOG_SECONDS

    try:
        yield update
    finally:
        clear_progress()


def clear_progress() -> None:
    if sys.stderr.isatty():
        print("\x1b[K", end="", file=sys.stderr, flush=True)


def finish(statuses: Counter[str]) -> None:
    if statuses["unreadable"] == statuses.total():
        raise LesionlabError("No file could be read; the reasons are above.")
    sys.exit(1 if statuses["unreadable"] else 0)
