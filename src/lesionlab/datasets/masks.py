"""Pairing images with their masks and outlines."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lesionlab.core.errors import LesionlabError, some
from lesionlab.datasets.file_index import FileIndex
from lesionlab.images.encode import is_ours
from lesionlab.images.finding import MASK_FOLDER, NOT_IMAGES, Listing, is_image, masked_stem, walk
from lesionlab.images.outlines import holds_outlines, outlined_images

_NEUTRAL_FOLDERS = ("images", "labels", "annotations")


@dataclass(frozen=True)
class TrueMasks:
    masks: dict[str, str]  # by image: its mask, or the file that holds its outline
    used: list[Path]  # the files of outlines among them
    notes: list[str]  # which name the masks that are left out


def find_true_masks(listing: Listing, images: list[str], root: Path) -> TrueMasks:
    """Masks that lesionlab drew are predictions, and never count as truth."""
    ours = [mask for mask in listing.masks if is_ours(mask)]
    theirs = {mask: listing.masks[mask] for mask in sorted(listing.masks.keys() - set(ours))}
    masks = match_masks(theirs, images, root)
    others = listing.left_out.get(NOT_IMAGES, [])
    outlines = match_outlines(others, images, root, except_for=masks)
    paired = set(masks.values())
    left_out = {
        "masks that lesionlab drew, which count as truth only if a `mask` column names them": ours,
        "masks that fit no image": [mask for mask in theirs if str(mask) not in paired],
    }
    return TrueMasks(
        outlines | masks,
        list(map(Path, set(outlines.values()))),
        Listing([], {}, left_out).notes(),
    )


def masks_in(place: Path, images: list[str]) -> dict[str, str]:
    """Each image's mask in a folder or file that the user names. A missing one is an error."""
    place = place.absolute()
    if place.is_file() and holds_outlines(place):
        found = match_outlines([place], images, place.parent)
    elif place.is_dir():
        files = list(walk(place))
        pictures = list(filter(is_image, files))
        named = {file: stem for file in pictures if (stem := masked_stem(file, place))}
        found = match_masks(named, images, place)
        found |= match_outlines(files, images, place, except_for=found)
        if not found:
            photos = set(map(os.path.abspath, images))
            unmarked = {file: file.stem for file in pictures if str(file) not in photos}
            found = match_masks(unmarked, images, place)
    else:
        raise LesionlabError(f"{place} is not a folder of masks or a COCO file; check the path.")
    if missing := [image for image in images if image not in found]:
        raise LesionlabError(
            f"{place} has no mask for {len(missing):,} images ({some(missing, 3)}); add each as "
            "<name>_segmentation.png, or as a COCO, LabelMe or YOLO polygon (a box is not enough)."
        )
    return found


def match_masks(masks: dict[Path, str], images: list[str], root: Path) -> dict[str, str]:
    """Pair masks under `root` with images by stem, and by folder where stems repeat."""
    claims = [(mask, mask.relative_to(root).parts[:-1], stem) for mask, stem in masks.items()]
    return _one_each(_pairs(claims, images))


def match_outlines(
    files: Iterable[Path], images: list[str], root: Path, except_for: Iterable[str] = ()
) -> dict[str, str]:
    """Pair images with the files that outline them, `except_for` those that have a mask."""
    claims = [
        (file, (*file.relative_to(root).parts[:-1], *image.parts[:-1]), image.stem)
        for file in filter(holds_outlines, files)
        for image in outlined_images(file)
    ]
    masked = set(except_for)
    return _one_each([pair for pair in _pairs(claims, images) if pair[0] not in masked])


def _pairs(
    claims: Sequence[tuple[Path, tuple[str, ...], str]], images: list[str]
) -> list[tuple[str, str]]:
    """Each claim is a file, and the folders and stem of the image that it outlines."""

    def key(folders: tuple[str, ...], stem: str) -> str:
        kept = [f for f in folders if not (MASK_FOLDER.match(f) or f.lower() in _NEUTRAL_FOLDERS)]
        return "/".join([*kept, stem]) + ".png"

    if not claims:
        return []
    paths = list(map(Path, images))
    index = FileIndex(key(path.parts[:-1], path.stem) for path in paths)
    with_suffixes = None
    pairs = []
    for file, folders, stem in claims:
        found = index.candidates(key(folders, stem))
        if not found:  # beside a.png, the mask of a.jpg is named a_jpg
            with_suffixes = with_suffixes or FileIndex(
                key(path.parts[:-1], f"{path.stem}_{path.suffix[1:]}") for path in paths
            )
            found = with_suffixes.candidates(key(folders, stem))
        if len(found) > 1:
            raise LesionlabError(
                f"The mask {file} fits both {images[found[0]]} and {images[found[1]]}; "
                "give the images different names, or mirror their folders among the masks."
            )
        pairs += [(images[position], str(file)) for position in found]
    return list(dict.fromkeys(pairs))


def _one_each(pairs: list[tuple[str, str]]) -> dict[str, str]:
    for image, count in Counter(image for image, _ in pairs).most_common(1):
        if count > 1:
            first, second, *_ = (mask for other, mask in pairs if other == image)
            raise LesionlabError(f"{image} has two masks, {first} and {second}; remove one.")
    return dict(pairs)
