"""DICOM files: their pixels, scale and patient."""

import os
from importlib.util import find_spec
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
import PIL.ImageOps

from lesionlab.core.files import AnyPath
from lesionlab.core.types import Array
from lesionlab.images.limits import UnsupportedError, check_pixels, require_extra
from lesionlab.images.lossless import decode_lossless
from lesionlab.images.pixels import SPACING, in_eight_bits

SUFFIXES = (".dcm", ".dicom")


def open_dicom(file: BinaryIO) -> PIL.Image.Image:
    """The first frame."""
    require_extra("dicom", "pydicom")
    import pydicom

    record = pydicom.dcmread(file)
    if "Rows" not in record:
        raise UnsupportedError("a DICOM file without an image, such as a report; leave it out")
    check_pixels(record.Rows, record.Columns)
    pixels, bits = _pixels(record), record.get("BitsStored", 16)
    if record.PhotometricInterpretation == "PALETTE COLOR":
        pixels = pydicom.pixels.apply_color_lut(pixels, record)
        bits = 8 * pixels.itemsize
    info = {"icc_profile": record.get("ICCProfile"), SPACING: _spacing(record)}
    picture = in_eight_bits(pixels, info, bits - (pixels.dtype.kind == "i" and bits < 16))
    if record.PhotometricInterpretation == "MONOCHROME1":
        return PIL.ImageOps.invert(picture)
    return picture


def _pixels(record: Any) -> Array:
    from pydicom import encaps, pixels, uid

    syntax = record.file_meta.TransferSyntaxUID
    if syntax in (uid.JPEGLossless, uid.JPEGLosslessSV1, *uid.JPEGLSTransferSyntaxes) or (
        syntax == uid.JPEGExtended12Bit and record.BitsStored > 8
    ):
        frames = int(record.get("NumberOfFrames") or 1)
        frame = encaps.get_frame(record.PixelData, 0, number_of_frames=frames)
        values = decode_lossless(frame, as_stored=True)
        if record.PhotometricInterpretation.startswith("YBR"):
            return pixels.convert_color_space(values, "YBR_FULL", "RGB")
        return values
    try:
        available = pixels.get_decoder(syntax).is_available
    except NotImplementedError:
        available = False
    if not available:
        raise UnsupportedError(
            f"compressed as {syntax.name}, which cannot be read; export it uncompressed"
        )
    return pixels.pixel_array(record, index=0)  # already RGB, even if stored as YBR


def _spacing(record: Any) -> tuple[float, float] | None:
    """`ImagerPixelSpacing` is the sensor's, and says nothing of the skin."""
    try:
        down, across = map(float, record.PixelSpacing)
    except AttributeError, TypeError, ValueError:
        return None
    return (down, across) if min(down, across) > 0 and np.isfinite(down * across) else None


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
