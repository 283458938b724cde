"""JPEG Lossless, JPEG-LS and 12-bit JPEG, which Pillow does not read in full."""

import io
import struct
from dataclasses import dataclass
from typing import BinaryIO

from lesionlab.core.types import Array
from lesionlab.images.limits import check_pixels, require_extra

_LOSSLESS, _JPEG_LS = 0xC3, 0xF7
_FRAME_MARKERS = {*range(0xC0, 0xD0), _JPEG_LS} - {0xC4, 0xC8, 0xCC}


@dataclass(frozen=True)
class FrameHeader:
    marker: int
    bits: int
    height: int
    width: int
    channels: int

    @property
    def is_ordinary(self) -> bool:
        return self.marker not in (_LOSSLESS, _JPEG_LS) and self.bits != 12


def frame_header(file: BinaryIO) -> FrameHeader | None:
    """How a JPEG file is coded; None if it does not say."""
    file.seek(2)
    while len(segment := file.read(10)) == 10 and segment[0] == 0xFF:
        _, marker, length, *frame = struct.unpack(">BBHBHHB", segment)
        if marker in _FRAME_MARKERS:
            return FrameHeader(marker, *frame)
        file.seek(length - 8, io.SEEK_CUR)
    return None


def decode_lossless(content: bytes, *, as_stored: bool = False) -> Array:
    """With `as_stored`, colours are left in the file's own space, which DICOM states elsewhere."""
    require_extra("dicom", "imagecodecs")
    import imagecodecs

    header = frame_header(io.BytesIO(content))
    # libjpeg would fill a truncated image with grey.
    if header is None or b"\xff\xd9" not in content[content.rfind(b"\xff\xda") :]:
        raise ValueError("the compressed data ends early")
    check_pixels(header.height, header.width)
    if header.marker == _JPEG_LS:
        pixels = imagecodecs.jpegls_decode(content)
        in_planes = pixels.shape == (header.channels, header.height, header.width)
        return pixels.transpose(1, 2, 0) if in_planes else pixels
    space = "RGB" if header.channels == 3 and (as_stored or header.marker == _LOSSLESS) else None
    return imagecodecs.jpeg8_decode(content, colorspace=space, outcolorspace=space)
