"""Opening each file format, the optional ones included."""

from importlib.util import find_spec
from typing import Any, BinaryIO

import cv2
import numpy as np
import PIL.Image

from lesionlab.images.pixels import to_eight_bits

_SIXTEEN_BIT_RGB = b"\x10\x02"  # a PNG header's depth and colour type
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
    formats = ["JPEG", "PNG", "BMP", "TIFF", "WEBP", "AVIF", "GIF", "JPEG2000", "PPM"]
    if start[4:12] in _HEIC_BRANDS:
        if not find_spec("pillow_heif"):
            raise MissingExtraError("heic")
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ["HEIF"]
    if start[:4] in (b"II*\0", b"MM\0*") and (deep := _deep_colour_tiff(file, max_pixels)):
        return deep
    picture = PIL.Image.open(file, formats=formats)
    if picture.width * picture.height > max_pixels:
        raise PIL.Image.DecompressionBombError
    if picture.format == "PNG" and start[24:26] == _SIXTEEN_BIT_RGB:
        return _deep_colour(file, picture.info)
    return picture


def _deep_colour_tiff(file: BinaryIO, max_pixels: int) -> PIL.Image.Image | None:
    from PIL import TiffImagePlugin as tiff

    tags = tiff.ImageFileDirectory_v2(file.read(8))
    file.seek(tags.next or 0)
    tags.load(file)
    file.seek(0)
    if tags.get(tiff.SAMPLESPERPIXEL) != 3 or tags.get(tiff.BITSPERSAMPLE, (8,))[0] <= 8:
        return None
    if tags[tiff.IMAGEWIDTH] * tags[tiff.IMAGELENGTH] > max_pixels:
        raise PIL.Image.DecompressionBombError
    return _deep_colour(file, {"icc_profile": tags.get(tiff.ICCPROFILE)})  # OpenCV turns it


def _deep_colour(file: BinaryIO, info: dict[Any, Any]) -> PIL.Image.Image:
    """Pillow cannot open float colour, and keeps only the high byte, which is black for 12 bits."""
    file.seek(0)
    pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("the pixel data cannot be decoded")
    picture = PIL.Image.fromarray(to_eight_bits(pixels[..., 2::-1]))
    picture.info = info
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
