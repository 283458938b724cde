"""Pairing images with their true outlines."""

from collections import Counter
from pathlib import Path

from lesionlab.core.errors import LesionlabError
from lesionlab.datasets.file_index import FileIndex
from lesionlab.images.encode import is_ours
from lesionlab.images.finding import MASK_FOLDER


def true_masks(masks: dict[Path, str], images: list[str], root: Path) -> dict[str, str]:
    """Each image's mask. Those that lesionlab drew are predictions, and never count as truth."""
    return match_masks({m: stem for m, stem in masks.items() if not is_ours(m)}, images, root)


def match_masks(masks: dict[Path, str], images: list[str], root: Path) -> dict[str, str]:
    """Pair masks under `root` with images by stem, and by folder where stems repeat."""

    def key(folders: tuple[str, ...], stem: str) -> str:
        kept = [f for f in folders if not (MASK_FOLDER.match(f) or f.lower() == "images")]
        return "/".join([*kept, stem]) + ".png"

    if not masks:
        return {}
    index = FileIndex(key(path.parts[:-1], path.stem) for path in map(Path, images))
    pairs = []
    for mask, stem in masks.items():
        found = index.candidates(key(mask.relative_to(root).parts[:-1], stem))
        if len(found) > 1:
            raise LesionlabError(
                f"The mask {mask} fits both {images[found[0]]} and {images[found[1]]}; "
                "give the images different names, or mirror their folders among the masks."
            )
        pairs += [(images[position], str(mask)) for position in found]
    for image, count in Counter(image for image, _ in pairs).most_common(1):
        if count > 1:
            first, second, *_ = (mask for other, mask in pairs if other == image)
            raise LesionlabError(f"{image} has two masks, {first} and {second}; remove one.")
    return dict(pairs)
