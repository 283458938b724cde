"""Age, sex and site, which every table names and spells in its own way."""

import re
from collections.abc import Iterable
from functools import lru_cache

from lesionlab.core.classes import plain

TRAIT_COLUMNS = {
    "age": ("age", "age approx", "age approximate", "age years", "patient age"),
    "sex": ("sex", "gender", "patient sex"),
    "site": (
        *("localization", "localisation", "anatom site general", "anatom site general challenge"),
        *("anatomical site", "anatomic site", "body site", "region", "site", "location"),
    ),
}
SEXES = {"m": "male", "man": "male", "f": "female", "w": "female", "woman": "female"}
# The first match counts, so that "back of the hand" is a hand.
_SITES = {
    "oral or genital": r"oral|genital\w*|vulva|penis|scrotum|mouth|mucosa\w*",
    "hand or foot": r"acral|palm|sole|hand|foot|feet|finger|thumb|toe|heel|nail",
    "head or neck": (
        r"head|neck|face|scalp|ear|nose|lip|cheek|forehead|temple|chin|eyelid|eyebrow|jaw"
    ),
    "upper extremity": r"upper (extremity|extremities|limb)|arm|forearm|elbow|wrist",
    "lower extremity": r"lower (extremity|extremities|limb)|leg|thigh|knee|shin|calf|ankle",
    "trunk": r"trunk|torso|back|chest|abdomen|breast|flank|shoulder|buttock|axilla|groin|belly",
}


@lru_cache(maxsize=4096)
def column_key(name: str) -> str:
    """
    >>> column_key("Age (years)") == column_key("age_years")
    True
    """
    return re.sub(r"[\W_]", "", plain(name).removesuffix(" (as given)"))


def as_names(names: str | Iterable[str]) -> list[str]:
    """
    >>> as_names("age, sex"), as_names(["age"]), as_names("none")
    (['age', 'sex'], ['age'], [])
    """
    found = [name.strip() for name in (names.split(",") if isinstance(names, str) else names)]
    return [name for name in found if plain(name) not in ("", "none")]


def columns_for(name: str, columns: Iterable[str]) -> list[str]:
    """Those that hold the input `name`, its own first.

    >>> columns_for("sex", ["Gender", "dx", "SEX"]), columns_for("itch", ["Gender"])
    (['SEX', 'Gender'], [])
    """
    known = {column_key(column): column for column in columns}
    keys = map(column_key, (name, *TRAIT_COLUMNS.get(column_key(name), ())))
    return [known[key] for key in dict.fromkeys(keys) if key in known]


def broad_site(text: str) -> str:
    """One of six parts of the body, or the text as it is.

    >>> [broad_site(text) for text in ("head_neck_face", "Left forearm", "palms/soles", "moon")]
    ['head or neck', 'upper extremity', 'hand or foot', 'moon']
    """
    words = plain(text)
    return next((site for site, p in _SITES.items() if re.search(rf"\b({p})s?\b", words)), words)
