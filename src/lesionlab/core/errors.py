"""Errors whose message is written for the user."""

from collections.abc import Iterable


class LesionlabError(Exception):
    """Bad input or usage. The message names the cause and the remedy."""


class UnreadableImageError(LesionlabError):
    """A file that cannot be decoded. `reason` is the message without the file's name."""

    def __init__(self, name: object, reason: str) -> None:
        super().__init__(f"{name}: {reason}")
        self.reason = reason


class UnusableMaskError(LesionlabError):
    """A mask that is ambiguous, or does not fit its image."""


def some(items: Iterable[object], limit: int = 5) -> str:
    """List the first few items for a message.

    >>> some("abcd", limit=2)
    'a, b and 2 more'
    """
    names = [str(item) for item in items]
    rest = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(names[:limit]) + rest
