"""Diagnosis codes, their full names, and when two spellings are one class."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache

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
# AK is not AKIEC, which also holds carcinomas. PAD-UFES-20's codes stay classes of their own.
_SYNONYMS = {FULL_NAMES[code]: code.lower() for code in (*BUNDLED_CLASSES, "AK")} | {
    "nevus": "nv",
    "melanocytic nevus": "nv",
    "sccka": "scc",  # MILK10k's name, which adds keratoacanthoma
}
_CONCERNING = re.compile(
    r"\b(mel|mm|bcc|akiec|c?scc|mal oth|nmsc|bowen\w*|keratoacanthoma)\b"
    r"|melanom|[ck]ar[cz]inom|sar[ck]om|lymphom|basaliom|malign|cancer|metasta"
)
_HARMLESS = re.compile(
    r"^(nv|bkl|df|vasc|ben oth|inf|nev|sek|sk|lplk|ak|ack|(healthy|normal)( skin)?)$"
    r"|\b(benign\w*|nev(us|i|o)|moles?|scars?|acne|eczema|psoriasis|warts?|verruca|rosacea)\b"
    r"|\b(lentig\w+|freckles?|dermatitis|tinea|vitiligo|urticaria|skin tags?|cysts?|lipoma)\b"
    r"|(actinic|solar|seborrheic|lichenoid|like) keratos|dermatofibroma|angio(kerato)?ma"
)
_NO_CANCER = re.compile(r"(no|non|not) ?(malignant|malignancy|cancer|cancerous)")
# "Not melanoma" may be a carcinoma, and "premalignant" is for the user to place.
_UNDECIDED = re.compile(
    r"\b(no|not|without|vs|versus|exclude|rule out|other than)\b"
    r"|\b(non|pre|pseudo) ?(mel(anoma)?\b(?! skin)|malign|cancer|benign|lymphom)"
)
_MEDICAL = re.compile(
    r"\w{2}(omas?|osis|oses|itis|iasis)\b|\b(nevu|kerato|dermati|tumou?r|dysplas|atypi|lichen)"
    r"|\b(herpes|\w*pox|measles|impetigo|scabies|ringworm|rash|ulcer|lupus|fung|spitz|nävus)"
    r"|\b(indeterminate|suspicious|gutartig|bösartig|bénin)\b"
)


def plain(text: str) -> str:
    """Drop differences of case, spacing and accent encoding.

    >>> plain(" Lesion_ID ")
    'lesion id'
    """
    return re.sub(r"[\s_]+", " ", unicodedata.normalize("NFKC", text)).strip().casefold()


@lru_cache(maxsize=4096)
def class_key(label: str) -> str:
    """Give the same key to every spelling of a class, its full name included.

    >>> class_key("Melanoma ") == class_key("MEL")
    True
    >>> [class_key(n) for n in ("AK (actinic keratosis)", "Actinic keratosis", "1.0", "NV (blue)")]
    ['ak', 'ak', '1', 'nv (blue)']
    """
    text = re.sub(r"(?<=[a-z])-(?=[a-z])", " ", re.sub(r"(?<=\w)\.$", "", plain(label)))
    text = text.replace("naev", "nev").replace("næv", "nev").replace("rrhoeic", "rrheic")
    text = re.sub(r"^0*(\d+?)([.,]0+)?$", r"\1", text)
    if glossed := re.fullmatch(r"(.+?) ?\((.+)\)", text):
        short, long = sorted(glossed.groups(), key=len)
        initials = "".join(word[0] for word in long.split())
        if class_key(short) == class_key(long) or short == initials:
            return class_key(long)
    return _SYNONYMS.get(text, text)


def find_class(label: str, classes: Sequence[str]) -> str | None:
    return next((name for name in classes if class_key(name) == class_key(label)), None)


def order_classes(labels: Iterable[str]) -> list[str]:
    """The ISIC codes in their usual order, then the rest alphabetically."""
    names = set(labels) - {""}
    return [c for c in BUNDLED_CLASSES if c in names] + sorted(names - set(BUNDLED_CLASSES))


def usually_concerning(classes: Sequence[str]) -> list[str]:
    """
    >>> usually_concerning(["Melanoma invasive", "lentigo maligna", "non-melanoma", "NV", "other"])
    ['Melanoma invasive', 'lentigo maligna']
    """
    return [name for name in classes if _is_concerning(name)]


def usually_harmless(classes: Sequence[str]) -> list[str]:
    """
    >>> usually_harmless(["Blue naevus", "non-malignant", "melanoma in a naevus", "not melanoma"])
    ['Blue naevus', 'non-malignant']
    """
    return [name for name in classes if _is_concerning(name) is False]


def _is_concerning(name: str) -> bool | None:
    key = class_key(name)
    if _NO_CANCER.fullmatch(key):
        return False
    if _UNDECIDED.search(key):
        return None
    if _CONCERNING.search(key):
        return None if "benign" in key else True
    return False if _HARMLESS.search(key) else None


def is_diagnosis(name: str) -> bool:
    """Whether a folder's or column's name reads like a diagnosis.

    >>> [is_diagnosis(name) for name in ("0_MEL", "Lichen planus", "male", "batch 2", "diagnosis")]
    [True, True, False, False, False]
    """
    key = re.sub(r"^\d+[ .-]+|diagnos[ie]s|prognosis|\bmm\b(?<!^mm)", "", class_key(name))
    return any(words.search(key) for words in (_CONCERNING, _HARMLESS, _MEDICAL))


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
