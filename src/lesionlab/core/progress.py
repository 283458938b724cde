"""How the library tells its caller what is going on."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator

log = logging.getLogger("lesionlab")

# Called with the phase, the share of it that is done, and a short detail.
type Progress = Callable[[str, float, str], None]


def silent(phase: str, done: float, detail: str) -> None:
    pass


def tracked[T](items: Iterable[T], total: int, phase: str, progress: Progress) -> Iterator[T]:
    started = time.perf_counter()
    for count, item in enumerate(items, 1):
        rate = count / (time.perf_counter() - started + 1e-9)
        progress(phase, count / total, f"{count:,} of {total:,}, {rate:,.0f} a second")
        yield item
