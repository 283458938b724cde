"""How long training may take, and stopping it early."""

import re
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

from lesionlab.core.errors import LesionlabError
from lesionlab.core.progress import log

DEFAULT_SECONDS = 600.0
_UNITS = {"h": 3600, "m": 60, "s": 1}


def parse_duration(text: str | float) -> float:
    """Seconds from a number of seconds or a text with units.

    >>> parse_duration("1h30m"), parse_duration("90s"), parse_duration(2)
    (5400.0, 90.0, 2.0)
    """
    part = r"(\d+(?:\.\d+)?)\s*(h|m|s)(?:ours?|in|ec)?\s*"
    if not isinstance(text, str):
        seconds = float(text)
    elif re.fullmatch(f"(?:{part})+", text.lower()):
        seconds = sum(float(n) * _UNITS[unit] for n, unit in re.findall(part, text.lower()))
    else:
        seconds = 0
    if not seconds > 0:
        raise LesionlabError(
            f"The time limit {text!r} is no duration; write it like 90s, 10m or 1h30m."
        )
    return seconds


@dataclass
class Budget:
    """Either `seconds` for the whole job, or `epochs` for each network."""

    seconds: float | None
    epochs: int | None
    started: float = field(default_factory=time.monotonic)
    stop: threading.Event = field(default_factory=threading.Event)
    whole_seconds: float | None = None  # of the job that this is a share of

    @classmethod
    def of(
        cls, time_limit: str | float | None, epochs: int | None, started: float | None
    ) -> Budget:
        if epochs is not None and time_limit is not None:
            raise LesionlabError("Give --time-limit or --epochs, not both.")
        if epochs is not None and epochs < 1:
            raise LesionlabError(f"--epochs must be at least 1, not {epochs}.")
        seconds = (
            None
            if epochs
            else parse_duration(DEFAULT_SECONDS if time_limit is None else time_limit)
        )
        return cls(seconds, epochs, started or time.monotonic())

    def elapsed(self) -> float:
        return time.monotonic() - self.started

    def left(self) -> float:
        return (self.seconds or 0) - self.elapsed()

    def share(self, count: int, to_come: int) -> Budget:
        """One of `count` equal shares, which ends in time for the `to_come` after it."""
        if not self.seconds:
            return self
        each, ends = self.seconds / count, time.monotonic() + self.left() / (1 + to_come)
        return replace(self, seconds=each, started=ends - each, whole_seconds=self.seconds)

    @contextmanager
    def stopping_on_interrupt(self) -> Iterator[None]:
        """Make the first Ctrl-C end the training loop, and a second one abort."""
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        previous = signal.getsignal(signal.SIGINT)

        def on_interrupt(*_: object) -> None:
            self.stop.set()
            signal.signal(signal.SIGINT, previous)
            log.warning("Stopping, and saving the model so far. Ctrl-C again aborts.")

        signal.signal(signal.SIGINT, on_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous)
