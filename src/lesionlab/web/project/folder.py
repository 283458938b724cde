"""A project's files. Nothing outside its folder is read or written, even through a link."""

import os
import shutil
from pathlib import Path

from lesionlab.core.errors import LesionlabError
from lesionlab.core.files import AnyPath, replacing
from lesionlab.images.finding import Listing, index_files, walk

PRIVATE = ".lesionlab"  # what the project needs besides its data set


class Folder:
    def __init__(self, path: AnyPath) -> None:
        if not Path(path).is_dir():
            raise LesionlabError(f"{path} is not a folder; give --project a folder of images.")
        self.root = Path(path).resolve()
        files = list(walk(self.root))
        inside = {parent: self.holds(parent) for parent in {file.parent for file in files}}
        outside = {
            file
            for file in files
            if not inside[file.parent] or (file.is_symlink() and not self.holds(file))
        }
        listing = index_files((file for file in files if file not in outside), self.root)
        names = [self.name_of(photo) for photo in listing.photos]
        self.images = dict.fromkeys(name for name in names if name.isprintable())
        self.has_links_out = bool(outside)
        self.has_only_images = not (listing.masks or listing.left_out) and len(inside) == 1
        passed_over = listing.left_out | {
            "files that links lead to, outside the project": sorted(outside),
            "images whose names a table cannot hold": [
                self.root / ascii(name) for name in names if name not in self.images
            ],
        }
        relative = {
            why: [Path(self.name_of(f)) for f in found] for why, found in passed_over.items()
        }
        self.listing = Listing([], {}, relative)
        if not self.images:
            raise LesionlabError(" ".join([f"{path} holds no images.", *self.listing.notes()]))

    def name_of(self, path: AnyPath) -> str:
        return str(path)[len(str(self.root)) :].replace(os.sep, "/").lstrip("/")

    def holds(self, path: Path) -> bool:
        return path.resolve().is_relative_to(self.root)

    def file(self, name: str) -> Path:
        if "\0" in name or not self.holds(path := self.root / name):
            raise LesionlabError(f"{name} lies outside the project; move it into the folder.")
        return path

    def image(self, name: str) -> Path:
        if name not in self.images:
            raise LesionlabError(
                f"The project has no image {name}; restart the server if it is new."
            )
        return self.file(name)

    def write(self, name: str, content: bytes) -> None:
        """When this returns, the file is whole on the disk; until then, its old content is."""
        path = self.file(name)
        if path.exists():
            path.open("r+b").close()  # renaming would also replace a file that is read-only
        with replacing(path) as temporary, temporary.open("wb") as file:
            if path.exists():
                shutil.copymode(path, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if os.name == "posix":
            os.fsync(folder := os.open(path.parent, os.O_RDONLY))
            os.close(folder)
