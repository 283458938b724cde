"""Progress and exit statuses."""

import sys
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import Progress

_QUIET_SECONDS = 1  # a quick job shows no bar, and never imports Rich
_LOG_SECONDS = 15


@contextmanager
def showing_progress() -> Iterator[Progress]:
    """A bar on a terminal, and a line now and then in a log."""
    bar: Any = None
    phase_now, first, shown = "", (0.0, 0.0), time.monotonic()
    pause: float = _QUIET_SECONDS

    def update(phase: str, done: float, detail: str) -> None:
        nonlocal bar, phase_now, first, shown, pause
        now = time.monotonic()
        if phase != phase_now or done < first[1]:
            phase_now, first = phase, (now, done)
        if now - shown < pause or done <= first[1]:
            return
        left = round((now - first[0]) * (1 - done) / (done - first[1]))
        detail, shown = f"{detail}, {left // 60}m {left % 60:02d}s left", now
        if not sys.stderr.isatty():
            pause = _LOG_SECONDS
            print(f"{phase}: {done:.0%}, {detail}", file=sys.stderr, flush=True)
            return
        if bar is None:
            bar, pause = _start_bar(), 0.2
        bar.update(0, description=phase, completed=done, detail=detail, refresh=True)

    try:
        yield update
    finally:
        if bar:
            bar.stop()


def _start_bar() -> Any:
    from rich import console, progress

    parts = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(24),
        progress.TextColumn("{task.fields[detail]}"),
    )
    bar = progress.Progress(
        *parts,
        console=console.Console(stderr=True),
        transient=True,
        auto_refresh=False,
        redirect_stdout=sys.stdout.isatty(),
    )
    bar.add_task("", total=1, detail="")
    bar.start()
    return bar


def finish(statuses: Counter[str]) -> None:
    if statuses["unreadable"] == statuses.total():
        raise LesionlabError("No file could be read; the reasons are above.")
    sys.exit(1 if statuses["unreadable"] else 0)
