"""Writing masks and small pictures."""

import base64
import struct
import zlib

import cv2
import numpy as np

from lesionlab.core.files import AnyPath, read_head
from lesionlab.core.types import Array
from lesionlab.images.geometry import resize, shape_of, size_within

_SIGNATURE = b"tEXtSoftware\0lesionlab"
_SIGNATURE_CHUNK = (
    struct.pack(">I", len(_SIGNATURE) - 4) + _SIGNATURE + struct.pack(">I", zlib.crc32(_SIGNATURE))
)
_HEADER_BYTES = 33


def png(picture: Array) -> bytes:
    """A PNG (masks as 0/255) signed as ours, so that a rerun can tell it from a user's own file."""
    content = cv2.imencode(".png", _for_opencv(picture))[1].tobytes()
    return content[:_HEADER_BYTES] + _SIGNATURE_CHUNK + content[_HEADER_BYTES:]


def is_ours(path: AnyPath) -> bool:
    return is_signed(read_head(path))


def is_signed(head: bytes) -> bool:
    return head.startswith(_SIGNATURE_CHUNK, _HEADER_BYTES)


def jpeg_address(picture: Array, longest: int, quality: int = 80) -> str:
    """A reduced copy as a data: address."""
    small = resize(picture, size_within(shape_of(picture), longest))
    return data_address(
        "image/jpeg",
        cv2.imencode(".jpg", _for_opencv(small), [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes(),
    )


def data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def _for_opencv(picture: Array) -> Array:
    if picture.dtype == bool:
        return picture.view(np.uint8) * np.uint8(255)
    if picture.ndim == 2:
        return picture
    return cv2.cvtColor(
        picture, cv2.COLOR_RGB2BGR if picture.shape[2] == 3 else cv2.COLOR_RGBA2BGRA
    )
