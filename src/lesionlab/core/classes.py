"""Diagnosis codes, their full names, and when two spellings are one class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

BUNDLED_CLASSES = ("MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC")
FULL_NAMES = {
    "MEL": "melanoma",
    "NV": "melanocytic naevus",
    "BCC": "basal cell carcinoma",
    "AKIEC": "actinic keratosis or intraepithelial carcinoma",
    "BKL": "benign keratosis",
    "DF": "dermatofibroma",
    "VASC": "vascular lesion",
    "SCC": "squamous cell carcinoma",
    "AK": "actinic keratosis",
    "ACK": "actinic keratosis",
    "NEV": "naevus",
    "SEK": "seborrhoeic keratosis",
}
# AK and ACK are not AKIEC, which also holds carcinomas, so they stay out of these two.
_SYNONYMS = {FULL_NAMES[code]: code.lower() for code in (*BUNDLED_CLASSES, "SCC")} | {
    "nevus": "nv",
    "naevus": "nv",
    "melanocytic nevus": "nv",
}
_CONCERNING = {"mel", "bcc", "akiec", "scc", "malignant"}


def plain(text: str) -> str:
    """Drop differences of case, spacing and accent encoding.

    >>> plain(" Lesion_ID ")
    'lesion id'
    """
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text)).strip().casefold()


def class_key(label: str) -> str:
    """Give the same key to every spelling of a class, its full name included.

    >>> class_key("Melanoma ") == class_key("MEL")
    True
    """
    return _SYNONYMS.get(plain(label), plain(label))


def find_class(label: str, classes: Sequence[str]) -> str | None:
    return next((name for name in classes if class_key(name) == class_key(label)), None)


def order_classes(labels: Iterable[str]) -> list[str]:
    """The seven ISIC codes in their usual order, then the rest alphabetically."""
    names = set(labels) - {""}
    return [c for c in BUNDLED_CLASSES if c in names] + sorted(names - set(BUNDLED_CLASSES))


def usually_concerning(classes: Sequence[str]) -> list[str]:
    return [name for name in classes if class_key(name) in _CONCERNING]


def describe_class(name: str) -> str:
    """
    >>> describe_class("MEL"), describe_class("eczema")
    ('MEL (melanoma)', 'eczema')
    """
    return f"{name} ({FULL_NAMES[name]})" if name in FULL_NAMES else name
