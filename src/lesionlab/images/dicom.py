"""DICOM files: their pixels, scale and patient."""

import os
from importlib.util import find_spec

from lesionlab.core.files import AnyPath

SUFFIXES = (".dcm", ".dicom")


def patient_id(path: AnyPath) -> str:
    """The `PatientID`, from the header alone; "" for any other or unreadable file."""
    if not may_be_dicom(str(path)) or not find_spec("pydicom"):
        return ""
    import pydicom

    try:
        record = pydicom.dcmread(path, stop_before_pixels=True, specific_tags=["PatientID"])
        return str(record.get("PatientID") or "").strip()
    except Exception:  # decoding the file gives the reason
        return ""


def may_be_dicom(name: str) -> bool:
    """Scanners also name their files IM0001, or after a numeric UID.

    >>> [may_be_dicom(name) for name in ("a.DCM", "d.e/IM0001", "1.2.840.17", "a.jpg")]
    [True, True, True, False]
    """
    suffix = os.path.splitext(name)[1].lower()  # noqa: PTH122 - ten times faster than Path
    return suffix in ("", ".ima", *SUFFIXES) or suffix[1:].isdigit()


def is_dicom(start: bytes) -> bool:
    return start[128:132] == b"DICM"
