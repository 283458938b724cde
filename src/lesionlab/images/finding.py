"""The one file index: which files are photographs, which are masks, and why the rest are not."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from lesionlab.core.errors import LesionlabError, some
from lesionlab.core.files import AnyPath, absolute_paths, read_head
from lesionlab.core.progress import log
from lesionlab.images import dicom
from lesionlab.images.encode import is_signed

IMAGE_SUFFIXES = frozenset(
    {".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".png", ".bmp", ".tif", ".tiff", ".webp"}
    | {".avif", ".gif", ".jp2", ".j2k", ".j2c", ".jpf", ".jpx", ".jls", ".ppm", ".pgm"}
    | {".heic", ".heif", *dicom.SUFFIXES}
)
MASK_ENDING = re.compile(r"[_\- ](segmentation|mask|seg|gt)$", re.IGNORECASE)
MASK_FOLDER = re.compile(r"(masks?|segmentations?|ground[_\- ]?truths?)$", re.IGNORECASE)
DESCRIPTION = "lesionlab.toml"

# Why a file is left out. Each follows a count.
NOT_IMAGES = "files that are not images"
CONVERT_THEM = ", which need converting to JPEG or PNG"
OTHER_FORMATS = f"images in a format that cannot be read{CONVERT_THEM}"
ANNOTATIONS = "maps of superpixels, attributes or colours"
OUR_PICTURES = "pictures that lesionlab drew"

_OTHER_SUFFIXES = frozenset(
    {".cr2", ".cr3", ".nef", ".arw", ".dng", ".orf", ".raf", ".rw2", ".raw"}
    | {".jxl", ".jxr", ".psd", ".xcf", ".tga", ".pcx", ".exr", ".svs", ".ndpi"}
)
_ANNOTATION = re.compile(
    r".*_superpixels|.*_attribute_(globules|milia_like_cysts?|(negative|pigment)_network|streaks)"
    r"|ISIC_\d+_attribute_.*"
)
_PH2_REGIONS = re.compile(r"IMD\d+_roi")
_PH2_MASK = re.compile(r"(IMD\d+)_lesion")
_SYSTEM_FILES = frozenset({"thumbs.db", "desktop.ini"})
_JPEG_OR_PNG = (b"\xff\xd8\xff", b"\x89PNG")


@dataclass(frozen=True)
class Listing:
    photos: list[Path]
    masks: dict[Path, str]  # the stem that each outlines
    left_out: dict[str, list[Path]] = field(default_factory=dict)  # by reason

    def notes(self, used: Iterable[Path] = ()) -> list[str]:
        """Name what is left out, except the files that the caller has `used`, such as tables."""
        used = set(used)
        unused = {
            why: [f for f in found if f not in used and f.name != DESCRIPTION]
            for why, found in self.left_out.items()
        }
        return [
            f"Left out {len(files):,} {why} ({some(files, 3)})."
            for why, files in unused.items()
            if files
        ]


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
        folders[:] = sorted(f for f in folders if not _is_litter(f))
        here = Path(parent)
        yield from (here / name for name in sorted(files) if not _is_litter(name))


def _is_litter(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX", "@eaDir")) or name.lower() in _SYSTEM_FILES


def is_image(path: Path) -> bool:
    """Whether the file is a photograph or a mask."""
    return not _why_left_out(path, read_head)


def _why_left_out(path: Path, head: Callable[[Path], bytes]) -> str:
    suffix = path.suffix.lower()
    if suffix in _OTHER_SUFFIXES:
        return OTHER_FORMATS
    if suffix not in IMAGE_SUFFIXES:
        unnamed = dicom.may_be_dicom(path.name) and path.name.upper() != "DICOMDIR"
        start = head(path) if unnamed else b""
        return "" if dicom.is_dicom(start) or start.startswith(_JPEG_OR_PNG) else NOT_IMAGES
    stem = path.stem
    if _ANNOTATION.fullmatch(stem) or any(map(_PH2_REGIONS.fullmatch, path.parts[-2:-1])):
        return ANNOTATIONS
    return OUR_PICTURES if stem.endswith("_stages") and is_signed(head(path)) else ""


def masked_stem(path: Path, root: Path) -> str | None:
    """The stem of the image that this file outlines, or None if it is no mask.

    >>> masked_stem(Path("d/a_Segmentation.png"), Path("d"))
    'a'
    >>> masked_stem(Path("d/masks/a.png"), Path("d")), masked_stem(Path("d/a.png"), Path("d"))
    ('a', None)
    """
    if ph2 := _PH2_MASK.fullmatch(stem := path.stem):
        return ph2[1]
    if MASK_ENDING.search(stem):
        return MASK_ENDING.sub("", stem)
    return stem if any(map(MASK_FOLDER.match, path.parts[len(root.parts) : -1])) else None


def index_files(
    files: Iterable[Path], root: Path, head: Callable[[Path], bytes] = read_head
) -> Listing:
    """Sort the files under `root`. Each is a photograph, a mask, or left out for a reason."""
    images: list[Path] = []
    left_out: dict[str, list[Path]] = defaultdict(list)
    for file in files:
        why = _why_left_out(file, head)
        (left_out[why] if why else images).append(file)
    candidates = {f: stem for f in images if (stem := masked_stem(f, root)) is not None}
    # "under_mask.jpg" is a photograph, unless there is an "under" for it to outline.
    stems = {file.stem.casefold() for file in images} if candidates else set()
    masks = {
        file: stem
        for file, stem in candidates.items()
        if stem.casefold() in stems or file.stem.lower().endswith("_segmentation")
    }
    return Listing([file for file in images if file not in masks], masks, dict(left_out))


def index_names(heads: Mapping[str, bytes]) -> dict[str, str]:
    """Index a folder that lies elsewhere, from each file's relative name and first 256 bytes.

    Each name becomes "photo", "mask", "hidden", or the reason why it is left out.

    >>> names = ["d/a.jpg", "d/masks/a.png", "d/notes", "d/.DS_Store"]
    >>> list(index_names(dict.fromkeys(names, b"")).values())
    ['photo', 'mask', 'files that are not images', 'hidden']
    """
    names = {Path(name): name for name in heads}
    shown = [path for path in names if not any(map(_is_litter, path.parts))]
    listing = index_files(shown, Path(), lambda path: heads[names[path]])
    kinds = {"photo": listing.photos, "mask": list(listing.masks), **listing.left_out}
    kind_of = {path: kind for kind, found in kinds.items() for path in found}
    return {name: kind_of.get(Path(name), "hidden") for name in heads}


def list_images(paths: Iterable[AnyPath]) -> list[str]:
    """The named files, and the photographs under the named folders; each once.

    What the folders hold besides is logged.
    """
    found: dict[str, str] = {}
    for path in map(Path, paths):
        if not path.exists():
            raise LesionlabError(f"{path} does not exist; check the path.")
        listing = index_files(walk(path), path) if path.is_dir() else Listing([path], {})
        notes = listing.notes()
        if listing.masks:
            notes.append(f"Took {len(listing.masks):,} files for masks ({some(listing.masks, 3)}).")
        if not listing.photos:
            raise LesionlabError(
                " ".join([f"{path} holds no images; give JPEG, PNG, TIFF or DICOM files.", *notes])
            )
        for note in notes:
            log.warning("%s", note)
        photos = list(map(str, listing.photos))
        for file, photo in zip(absolute_paths(photos), photos, strict=True):
            found.setdefault(file, photo)
    return list(found.values())
