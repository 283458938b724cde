"""Opening each file format, the optional ones included."""

from typing import Any, BinaryIO

import cv2
import numpy as np
import PIL.Image

from lesionlab.core.types import Array
from lesionlab.images.dicom import is_dicom, open_dicom
from lesionlab.images.limits import check_pixels, require_extra
from lesionlab.images.lossless import decode_lossless, frame_header
from lesionlab.images.pixels import in_eight_bits

_SIXTEEN_BIT_RGB = b"\x10\x02"  # a PNG header's depth and colour type
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypmsf1", b"ftyphevc")
_MAX_SAMPLE_VALUE = 281  # a TIFF tag


def open_picture(file: BinaryIO) -> PIL.Image.Image:
    start = file.read(132)
    header = frame_header(file) if start.startswith(b"\xff\xd8") else None
    file.seek(0)
    if is_dicom(start):
        return open_dicom(file)
    if header and not header.is_ordinary:
        return in_eight_bits(decode_lossless(file.read()), {}, header.bits)
    # Pillow loads all of its plugins on reaching a format past the first five.
    formats = ["JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000"]
    if start[4:12] in _HEIC_BRANDS and b"avif" not in start[:40]:
        require_extra("heic", "pillow_heif")
        import pillow_heif

        pillow_heif.register_heif_opener()
        formats = ["HEIF"]
    if start[:4] in (b"II*\0", b"MM\0*") and (deep := _deep_tiff(file)):
        return deep
    picture = PIL.Image.open(file, formats=formats)
    check_pixels(picture.height, picture.width)
    if picture.format == "PNG" and start[24:26] == _SIXTEEN_BIT_RGB:
        return in_eight_bits(_deep_pixels(file), picture.info)
    return picture


def _deep_tiff(file: BinaryIO) -> PIL.Image.Image | None:
    """One in deep colour, or one that says how many of its 16 bits it uses."""
    from PIL import TiffImagePlugin as tiff

    tags: Any = tiff.ImageFileDirectory_v2(file.read(8))
    file.seek(tags.next or 0)
    tags.load(file)
    file.seek(0)
    white = int(np.max(tags.get(_MAX_SAMPLE_VALUE, 65535)))
    bits = white.bit_length() if white in (1023, 4095, 16383) else 16
    channels = tags.get(tiff.SAMPLESPERPIXEL, 1)
    if tags.get(tiff.BITSPERSAMPLE, (8,))[0] <= 8 or (channels != 3 and bits == 16):
        return None
    check_pixels(tags[tiff.IMAGELENGTH], tags[tiff.IMAGEWIDTH])
    info = {"icc_profile": tags.get(tiff.ICCPROFILE)}
    return in_eight_bits(_deep_pixels(file), info, bits)  # OpenCV turns it


def _deep_pixels(file: BinaryIO) -> Array:
    """Pillow cannot open float colour, and keeps only the high byte, which is black for 12 bits."""
    file.seek(0)
    pixels = cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise ValueError("the pixel data cannot be decoded")
    return pixels[..., 2::-1] if pixels.ndim == 3 else pixels
