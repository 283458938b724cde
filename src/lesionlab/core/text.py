"""Wording and plain-text layout that the terminal and the pages share."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

DISCLAIMER = "For research and teaching. Not a medical device."
SCORES_NOTE = "Scores are not risks: they treat all classes as equally common, inflating rare ones."
POSSIBLE_NOTE = "The classes that cannot be ruled out include the true one about nine times in ten."
PHOTO_NOTE = "an ordinary photo, so the scores are less reliable than with a dermatoscope"
HEADLINES = {
    "balanced_accuracy": "Balanced accuracy",
    "macro_auc": "Macro AUC",
    "cancer_auc": "Cancer AUC",
    "accuracy": "Plain accuracy",
    "jaccard": "Jaccard",
    "thresholded_jaccard": "Thresholded Jaccard",
    "dice": "Dice",
}
FLAG_WORDS = {
    "high": "Flagged for a closer look",
    "below_threshold": "Below the flag's threshold, which does not rule out cancer",
    "not_assessed": "Flag not assessed",
}


def figure(figures: Mapping[str, Any], name: str) -> str:
    """
    >>> figure({"auc": 0.9, "intervals": {"auc": [0.85, 0.95]}}, "auc"), figure({}, "auc")
    ('0.900 (0.850 to 0.950)', '-')
    """
    if figures.get(name) is None:
        return "-"
    span = figures.get("intervals", {}).get(name)
    return f"{figures[name]:.3f}" + (f" ({span[0]:.3f} to {span[1]:.3f})" if span else "")


def printable(text: object) -> str:
    """Keep a file name or label from steering the terminal."""
    if (whole := str(text)).isprintable():
        return whole
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in whole)


def aligned(row: Sequence[object], widths: Sequence[int]) -> str:
    padded = itertools.zip_longest(row, widths[: len(row)], fillvalue=0)
    return "  ".join(printable(cell).ljust(width) for cell, width in padded).rstrip()


def columns(rows: Sequence[Sequence[object]]) -> str:
    widths = [max(len(printable(cell)) for cell in column) for column in zip(*rows, strict=True)]
    return "\n".join(aligned(row, widths) for row in rows)
