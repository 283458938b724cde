"""Which columns name a patient or a lesion, and which look as if they might."""

import re

import numpy as np
import pandas as pd

from lesionlab.core.classes import is_diagnosis
from lesionlab.core.types import Array
from lesionlab.datasets.sides import words_of
from lesionlab.datasets.tables import blank_missing, numbers

_ENDINGS = (
    *("id", "uid", "", "no", "nr", "num", "number", "code", "#", "uuid", "guid", "key", "ref"),
    *("identifier", "hash", "index", "pseudonym"),
)


def _spellings(*nouns: str) -> list[str]:
    return [f"{noun} {ending}" for ending in _ENDINGS for noun in nouns]


PATIENT_COLUMNS = (
    *_spellings("patient", "subject", "participant", "pat", "person"),
    *("pid", "mrn", "id patient", "patient name", "patienten id", "paciente", "id paciente"),
)
LESION_COLUMNS = (*_spellings("lesion"), "id lesion", "case id", "case no", "case number")

_GROUPING = re.compile(
    r"\b(pat(ient\w*)?|pt|pac(ient|jent)\w*|paziente|subj\w*|participant|person|individual|proband"
    r"|case|fall|caso|group|grp|cluster|family|household|lesion|mole|visit|encounter|session|study"
    r"|series|exam|accession|record|chart|specimen|sample|donor|owner|user|name|surname|initials"
    r"|\w{0,8}uid|id|mrn|nhs|ssn|pseudonym)\b"
)
_DESCRIBING = re.compile(
    r"\b(age|sex|gender|male|female|m|f|men|women|man|woman|site|anatom\w*|locali[sz]ation|location"
    r"|region|body|left|right|side|skin|fit[sz]patrick|fst|phototype|tone|race|ethnicity|country"
    r"|smok\w*|date|day|month|year|time\w*|size|diameter|mm|area|width|height|pixels?|thickness"
    r"|type|kind|colou?r|score|weight|count|total|n|notes?|comments?|description|status|revision"
    r"|source|dataset|clinic|cent(er|re)|hospital|attribution|licen[cs]e|device|camera|scanner"
    r"|dermoscopic|clinical|doctor|clinician|reader|rater|annotator|pathologist|photographer|icd"
    r"|snomed|diagnos\w*|i?d?dx|labels?|class|target|category|prediction|stage|grade|fold|split"
    r"|bmi|alter|edad|idade|batch|sheet|tfrecord|version|background)\b"
)
_ENDS_AS_AN_ID = re.compile(r"\b(id|no|nr|number|image|file)$")
_CODE = r"(?![\d.]+[^\W\d]{1,5}$)(?=.*\d)(?=.*[^\W\d_])[\w./-]+|\d{5,}"  # but not "6mm"
_FEWEST_GROUPS = 3
_FEWEST_UNNAMED_GROUPS = 8
LARGEST_USUAL_GROUP = 12


def describes_the_case(column: str) -> bool:
    """Whether the name is that of a trait, such as sex or site, which many patients share."""
    return bool(_DESCRIBING.search(" ".join(words_of(column))))


def looks_like_a_grouping(cells: pd.Series, labels: pd.Series, groups: Array | None) -> bool:
    """Whether an unused column may join rows that `groups`, from the known ids, leaves apart.

    Its name may say so, or its cells look like codes, or each holds a few images of one class.
    """
    name = " ".join(words_of(str(cells.name).removesuffix(" (as given)")))
    named, trait = _GROUPING.search(name), describes_the_case(name) or is_diagnosis(name)
    if trait and not (named or _ENDS_AS_AN_ID.search(name)):
        return False
    filled = ((cells := blank_missing(cells)) != "").to_numpy()
    codes, values = pd.factorize(cells[filled])
    if not _FEWEST_GROUPS <= len(values) < len(codes):
        return False
    if groups is not None and _is_constant_within(codes, groups[filled]):
        return False
    sample = pd.Series(values[:200], dtype=str)
    if (numbers(sample) % 1 > 0).any() or sample.map(is_diagnosis).mean() > 0.5:
        return False
    coded, size = sample.str.fullmatch(_CODE).mean() > 0.9, len(codes) / len(values)
    if trait:  # `hospital_number` may be a patient's, but `patient_age` is not
        return (
            bool(coded or _ENDS_AS_AN_ID.search(name))
            and len(values) > 4
            and size <= LARGEST_USUAL_GROUP
        )
    if named:
        return coded or len(values) > 4 or size <= LARGEST_USUAL_GROUP / 2
    if coded:
        return len(values) > 4 and size <= 4 * LARGEST_USUAL_GROUP
    return (
        len(values) >= _FEWEST_UNNAMED_GROUPS
        and 1.5 <= size <= LARGEST_USUAL_GROUP
        and labels[filled].nunique() > 1
        and _is_constant_within(codes, pd.factorize(labels[filled])[0])
    )


def _is_constant_within(codes: Array, values: Array) -> bool:
    return bool((values == values[np.unique(codes, return_index=True)[1]][codes]).all())


def written_once(ids: pd.Series) -> bool:
    """Whether each id stands only in its first row, as when merged cells are saved as CSV."""
    filled = (ids != "").to_numpy()
    if filled.sum() < _FEWEST_GROUPS or not filled[0]:
        return False
    return ids[filled].is_unique and (filled[:-1] & ~filled[1:]).sum() > filled.sum() / 2
