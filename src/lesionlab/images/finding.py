"""Which files in a folder are images, and which are their masks."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath
from lesionlab.core.progress import log
from lesionlab.images.encode import is_ours

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp"}
    | {".dcm", ".dicom", ".heic", ".heif"}
)
MASK_ENDING = re.compile(r"[_\- ](segmentation|mask|seg|gt)$", re.IGNORECASE)
MASK_FOLDER = re.compile(r"(masks?|segmentations?|ground[_\- ]?truths?)$", re.IGNORECASE)


def walk(folder: Path) -> Iterator[Path]:
    """Every file under `folder` in a stable order, without hidden files and system litter."""
    visited = set()

    def fail(error: OSError) -> None:
        raise error

    for parent, folders, files in os.walk(folder, followlinks=True, onerror=fail):
        real = os.path.realpath(parent)
        if real in visited:  # a link back up the tree
            folders.clear()
            continue
        visited.add(real)
        folders[:] = sorted(f for f in folders if not f.startswith((".", "__MACOSX", "@eaDir")))
        here = Path(parent)
        yield from (here / name for name in sorted(files) if not name.startswith((".", "~$")))


def is_image(path: Path) -> bool:
    """Whether the name is that of a photograph or mask; ISIC's and PH2's extras are neither."""
    return (
        path.suffix.lower() in IMAGE_SUFFIXES
        and not path.stem.endswith("_superpixels")
        and not re.fullmatch(r"IMD\d+_roi", path.parent.name)
    )


def masked_stem(path: Path, root: Path) -> str | None:
    """The stem of the image that this file outlines, or None if it is no mask.

    >>> masked_stem(Path("d/a_Segmentation.png"), Path("d"))
    'a'
    >>> masked_stem(Path("d/masks/a.png"), Path("d")), masked_stem(Path("d/a.png"), Path("d"))
    ('a', None)
    """
    if ph2 := re.fullmatch(r"(IMD\d+)_lesion", path.stem):
        return ph2[1]
    if MASK_ENDING.search(path.stem):
        return MASK_ENDING.sub("", path.stem)
    folders = path.parts[len(root.parts) : -1]
    return path.stem if any(MASK_FOLDER.match(folder) for folder in folders) else None


def photos_and_masks(files: Iterable[Path], root: Path) -> tuple[list[Path], dict[Path, str]]:
    """The photographs, and each mask with the stem that it outlines."""
    images = [
        f for f in files if is_image(f) and not (f.name.endswith("_stages.png") and is_ours(f))
    ]
    stems = {file.stem.casefold() for file in images}
    masks = {
        file: stem
        for file in images
        if (stem := masked_stem(file, root)) is not None
        # "under_mask.jpg" is a photograph, unless there is an "under" for it to outline.
        and (stem.casefold() in stems or file.stem.lower().endswith("_segmentation"))
    }
    return [file for file in images if file not in masks], masks


def list_images(paths: Iterable[AnyPath]) -> list[str]:
    """The named files, and the images under the named folders without their masks; each once."""
    found: dict[str, str] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise LesionlabError(f"{path} does not exist; check the path.")
        photos, masks = photos_and_masks(walk(path), path) if path.is_dir() else ([path], {})
        if not photos:
            raise LesionlabError(
                f"{path} holds no images; give JPEG, PNG, BMP, TIFF or WebP files."
            )
        if masks:
            log.info("Passed over %s masks in %s.", f"{len(masks):,}", path)
        for photo in map(str, photos):
            found.setdefault(os.path.abspath(photo), photo)  # noqa: PTH100 - links keep their names
    return list(found.values())
