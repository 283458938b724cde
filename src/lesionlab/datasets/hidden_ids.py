"""Patients that no column names: in DICOM headers, folders and file names, or in unused columns."""

import os
import re
from collections.abc import Collection
from importlib.util import find_spec

import pandas as pd

from lesionlab.core.classes import plain
from lesionlab.core.errors import LesionlabError
from lesionlab.datasets.description import UnsettledError
from lesionlab.datasets.folder_names import FolderNames
from lesionlab.datasets.groups import joined_ids, recorded_groups, without_ids
from lesionlab.datasets.id_columns import looks_like_a_grouping
from lesionlab.datasets.tables import blank_missing
from lesionlab.images import dicom

_IN_FILE_NAME = re.compile(
    r"((?:pat|patient|subj|subject|participant|case|pt|lesion)[ _-]?\d+|p\d{1,5})[ _-]+\w.*\.\w+",
    re.I,
)
_FEWEST_IDS = {"dicom": 2, "folder": 2, "filename": 4}  # fewer are a placeholder or a prefix
_PLACEHOLDER = re.compile(r"anon[a-z]*|removed|none|0+", re.IGNORECASE)


def add_hidden_ids(
    rows: pd.DataFrame, folders: FolderNames, not_groups: Collection[str]
) -> list[str]:
    """Fill in the rows that have no patient id, and say where the ids came from."""
    finders = {
        "dicom": lambda part: _dicom_patients(part["path"].tolist()),
        "folder": lambda part: folders.patients(part["path"].tolist(), part["label"].tolist()),
        "filename": lambda part: _named_patients(part["path"].tolist()),
    }
    notes = []
    for origin, find in finders.items():
        part = rows[rows["patient"] == ""]
        if origin in map(plain, not_groups) or part.empty:
            continue
        if not any(found := find(part)):
            continue
        ids = pd.Series(found, part.index, dtype=str)
        known = part[ids != ""].assign(id=ids)
        if known["id"].nunique() < _FEWEST_IDS[origin] or _adds_nothing(known):
            continue
        if (part["lesion"] == "").all():
            rows.loc[part.index, "patient"] = ids
        else:  # as patients, they would part a lesion that lies in two folders
            rows["group"] = joined_ids(rows["group"], ids.reindex(rows.index, fill_value=""))
        notes.append(
            f"{len(known):,} images are grouped by {origin}, such as {known['id'].iloc[0]}."
        )
    return notes


def _adds_nothing(rows: pd.DataFrame) -> bool:
    return rows["id"].is_unique or (
        (rows["lesion"] != "").all()
        and rows["id"].nunique() == len(rows[["id", "lesion"]].drop_duplicates())
    )


def _dicom_patients(paths: list[str]) -> list[str]:
    if not find_spec("pydicom"):
        return [""] * len(paths)
    ids = blank_missing(pd.Series(list(map(dicom.patient_id, paths)), dtype=str))
    return ["" if _PLACEHOLDER.fullmatch(found) else found for found in ids.tolist()]


def _named_patients(paths: list[str]) -> list[str]:
    """
    >>> _named_patients(["PAT_15_17_530.png", "patient3-left.jpg", "P1010023.jpg"])
    ['PAT_15', 'patient3', '']
    """
    found = (_IN_FILE_NAME.fullmatch(path.rpartition(os.sep)[2]) for path in paths)
    return [match[1] if match else "" for match in found]


def unexplained_groupings(rows: pd.DataFrame, unused: Collection[str]) -> list[LesionlabError]:
    """What may join these rows, and must be settled before they are split."""
    # Codes beside a patient id are usually visits, devices or doctors.
    if (rows := rows[rows["patient"] == ""]).empty:
        return []
    bare = rows["path"][without_ids(rows)]
    if not find_spec("pydicom") and bare.str.lower().str.endswith(dicom.SUFFIXES).any():
        return [
            LesionlabError(
                "Reading the patients of DICOM files needs the dicom extra; "
                "run pip install '.[dicom]' in the lesionlab checkout."
            )
        ]
    groups = recorded_groups(rows)
    return [
        UnsettledError(
            f"The column {name!r} looks as if it joins images of one patient or lesion; keep them "
            f"together with --group-column '{name}', or say that it does not with "
            f"--not-group '{name}'.",
            "columns.group",
            [name],
        )
        for column in unused
        if looks_like_a_grouping(rows[column], rows["label"], groups)
        for name in [column.removesuffix(" (as given)")]
    ]
