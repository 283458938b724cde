"""Writing masks and small pictures."""

import base64
import struct
import zlib
from pathlib import Path

import cv2
import numpy as np

from lesionlab.core.types import Array
from lesionlab.images.geometry import resize, shape_of, size_within


def _chunk(content: bytes) -> bytes:
    return struct.pack(">I", len(content) - 4) + content + struct.pack(">I", zlib.crc32(content))


_OURS = _chunk(b"tEXtSoftware\0lesionlab")
_DRAWN_BY_USER = _chunk(b"tEXtSource\0a user's outline")
_HEADER_BYTES = 33


def png(picture: Array, *, drawn_by_user: bool = False) -> bytes:
    """A PNG (masks as 0/255) signed as ours, so that a rerun can tell it from a user's own file.

    A mask that is `drawn_by_user` is the user's own: it counts as truth, and is never replaced.
    """
    content = cv2.imencode(".png", _for_opencv(picture))[1].tobytes()
    signature = _DRAWN_BY_USER if drawn_by_user else _OURS
    return content[:_HEADER_BYTES] + signature + content[_HEADER_BYTES:]


def is_ours(path: Path) -> bool:
    return _is_signed(path, (_OURS,))


def was_encoded_here(path: Path) -> bool:
    """Whether `png` wrote it, so that white is known to be the lesion."""
    return _is_signed(path, (_OURS, _DRAWN_BY_USER))


def _is_signed(path: Path, signatures: tuple[bytes, ...]) -> bool:
    with path.open("rb") as file:
        return file.read(_HEADER_BYTES + 64).startswith(signatures, _HEADER_BYTES)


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
