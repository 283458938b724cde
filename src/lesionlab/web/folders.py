"""Sorting the files of a folder that the browser holds, by the rule that the commands use."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from pydantic import Base64Bytes, BaseModel, Field

from lesionlab.images.finding import Listing, index_names


class ListedFile(BaseModel):
    name: str = Field(description="Its path, starting with the chosen folder's name")
    head: Base64Bytes = Field(b"", description="Its first 256 bytes")


class SortedFolder(BaseModel):
    photos: list[int] = Field(description="Positions in the request, in the command's order")
    note: str


def sort_folder(files: Sequence[ListedFile]) -> SortedFolder:
    folders: dict[str, dict[str, int]] = defaultdict(dict)
    for position, file in enumerate(files):
        # The chosen folder's own name says nothing of its files, even if it is "masks".
        top, _, inner = file.name.partition("/")
        folders[top][inner] = position
    by_kind = defaultdict(list)
    for positions in folders.values():
        kinds = index_names({name: files[position].head for name, position in positions.items()})
        for name in sorted(kinds, key=lambda name: (Path(name).parts[:-1], name)):
            by_kind[kinds[name]].append(positions[name])
    photos = by_kind.pop("photo", [])
    left_out = {
        "masks" if kind == "mask" else kind: [Path(files[position].name) for position in positions]
        for kind, positions in by_kind.items()
        if kind != "hidden"
    }
    notes = [] if photos else ["There are no images among those files."]
    return SortedFolder(photos=photos, note="\n".join(notes + Listing([], {}, left_out).notes()))
