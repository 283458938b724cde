"""The masks that the page draws in a project.

Each version has a name of its own, so an outline changes only when the table's cell does, and a
user's own mask is never written over. Versions that are out of use wait in the private folder.
"""

import hashlib
import re
from contextlib import suppress
from pathlib import Path, PurePosixPath

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import fitting_name
from lesionlab.images.decode import read_image
from lesionlab.web.masks import Source, mask_file
from lesionlab.web.photos import Photo
from lesionlab.web.project.folder import PRIVATE, Folder

_DRAWN = re.compile(r"masks/drawn/([^/\\]*-[0-9a-f]{12}_segmentation\.png)")


def outline_file(folder: Folder, cell: str) -> Path:
    """Where the mask that a cell names lies now."""
    path = folder.file(cell.replace("\\", "/"))
    if not path.exists() and (drawn := _DRAWN.fullmatch(cell)):
        return folder.file(f"{PRIVATE}/outlines/{drawn[1]}")
    return path


def cell_and_content(folder: Folder, image: str, mask: str, source: Source) -> tuple[str, bytes]:
    """For a data: address or an earlier cell: its cell, and the file that must be written first."""
    if not mask.startswith("data:"):
        path = outline_file(folder, mask)
        return mask, path.read_bytes() if _DRAWN.fullmatch(mask) else b""
    path = folder.image(image)
    drawn = Photo(image, str(path), mask).given_mask(read_image(path, (1, 1)))
    assert drawn is not None
    content = mask_file(drawn, source)
    version = hashlib.sha256(image.encode() + content).hexdigest()[:12]
    name = fitting_name(PurePosixPath(image).stem, f"-{version}_segmentation.png")
    return f"masks/drawn/{name}", content


def retire(folder: Folder, cell: str) -> None:
    """The edit is already safe, so a failure here only leaves an unused file."""
    if drawn := _DRAWN.fullmatch(cell):
        with suppress(OSError, LesionlabError):
            (target := folder.file(f"{PRIVATE}/outlines/{drawn[1]}")).parent.mkdir(exist_ok=True)
            folder.file(cell).replace(target)
