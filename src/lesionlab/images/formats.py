"""Opening each file format, the optional ones included."""

from importlib.util import find_spec
from typing import BinaryIO

import PIL.Image

from lesionlab.images.pixels import to_eight_bits

_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")


class MissingExtraError(Exception):
    def __init__(self, extra: str) -> None:
        super().__init__(
            f"needs the {extra} extra; run pip install '.[{extra}]' in the lesionlab checkout"
        )


def open_picture(file: BinaryIO, max_pixels: int) -> PIL.Image.Image:
    start = file.read(132)
    file.seek(0)
    if start[128:] == b"DICM":
        return _open_dicom(file, max_pixels)
    formats = ["JPEG", "PNG", "BMP", "TIFF", "WEBP"]
    if start[4:12] in _HEIC_BRANDS:
        if not find_spec("pillow_heif"):
            raise MissingExtraError("heic")
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ["HEIF"]
    picture = PIL.Image.open(file, formats=formats)
    if picture.width * picture.height > max_pixels:
        raise PIL.Image.DecompressionBombError
    return picture


def _open_dicom(file: BinaryIO, max_pixels: int) -> PIL.Image.Image:
    if not find_spec("pydicom"):
        raise MissingExtraError("dicom")
    import pydicom

    record = pydicom.dcmread(file)
    if record.Rows * record.Columns > max_pixels:
        raise PIL.Image.DecompressionBombError
    pixels = pydicom.pixels.pixel_array(record, index=0)  # already RGB, even if stored as YBR
    if record.PhotometricInterpretation == "PALETTE COLOR":
        pixels = pydicom.pixels.apply_color_lut(pixels, record)
    pixels = to_eight_bits(pixels)
    picture = PIL.Image.fromarray(
        255 - pixels if record.PhotometricInterpretation == "MONOCHROME1" else pixels
    )
    picture.info["icc_profile"] = record.get("ICCProfile")
    return picture
