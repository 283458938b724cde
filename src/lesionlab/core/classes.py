"""Diagnosis codes, their full names, and when two spellings are one class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from lesionlab.core.errors import LesionlabError, some

BUNDLED_CLASSES = ("MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC", "SCC")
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
_SYNONYMS = {FULL_NAMES[code]: code.lower() for code in BUNDLED_CLASSES} | {
    "nevus": "nv",
    "naevus": "nv",
    "melanocytic nevus": "nv",
    "sccka": "scc",  # MILK10k's name, which adds keratoacanthoma
}
_CONCERNING = {"mel", "bcc", "akiec", "scc", "malignant", "mal oth"}
_HARMLESS = {
    *("nv", "bkl", "df", "vasc", "benign", "ben oth", "inf", "nev", "sek", "ak", "ack"),
    *("actinic keratosis", "seborrheic keratosis", "seborrhoeic keratosis", "solar lentigo"),
    *("common nevus", "atypical nevus", "scar", "acne", "eczema", "psoriasis"),
    *("healthy", "healthy skin", "normal", "normal skin"),
}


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
    """The ISIC codes in their usual order, then the rest alphabetically."""
    names = set(labels) - {""}
    return [c for c in BUNDLED_CLASSES if c in names] + sorted(names - set(BUNDLED_CLASSES))


def usually_concerning(classes: Sequence[str]) -> list[str]:
    return [name for name in classes if class_key(name) in _CONCERNING]


def usually_harmless(classes: Sequence[str]) -> list[str]:
    return [name for name in classes if class_key(name) in _HARMLESS]


def choose_classes(names: Sequence[str], classes: Sequence[str], option: str) -> list[str]:
    """Those of `classes` that an option names, in their own order and spelling."""
    if unknown := [name for name in names if find_class(name, classes) is None]:
        raise LesionlabError(
            f"{option} names {some(unknown)}, but the classes are {some(classes, 30)}."
        )
    return [name for name in classes if find_class(name, names)]


def describe_class(name: str) -> str:
    """
    >>> describe_class("MEL"), describe_class("eczema")
    ('MEL (melanoma)', 'eczema')
    """
    return f"{name} ({FULL_NAMES[name]})" if name in FULL_NAMES else name
