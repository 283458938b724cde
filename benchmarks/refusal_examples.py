"""Cut the examples that the input check is taught with, and others to test it on.

    python benchmarks/refusal_examples.py TEACHING_PHOTOS TESTING_PHOTOS OUT

The two folders hold JPEGs of other things than skin; the first also holds GCompris, whose animals
teach that fur is not skin.
All are cropped to 4:3 and compressed like our copy of HAM10000.
"""

import io
import re
import sys
from pathlib import Path

import numpy as np
from PIL import Image

RNG = np.random.default_rng(0)


def cut(source, folder, crops, smallest, name=None):
    folder.mkdir(parents=True, exist_ok=True)
    picture = Image.open(source).convert("RGB")
    picture.thumbnail((1600, 1600))
    for number in range(crops):
        width = min(picture.width, picture.height * 4 / 3) * RNG.uniform(smallest, 1)
        left, top = RNG.random(2) * (picture.width - width, picture.height - width * 3 / 4)
        crop = picture.resize(
            (400, 300), Image.Resampling.LANCZOS, (left, top, left + width, top + width * 3 / 4)
        )
        crop.save(folder / f"{name or source.stem}_{number}.jpg", quality=80)


def webp_pictures(archive):
    """A Qt resource file holds them as they are."""
    content = archive.read_bytes()
    for found in re.finditer(rb"RIFF(....)WEBP", content, re.DOTALL):
        yield io.BytesIO(content[found.start() :][: 8 + int.from_bytes(found[1], "little")])


if __name__ == "__main__":
    teaching, testing, out = map(Path, sys.argv[1:])
    for path in sorted(teaching.rglob("*.jpg")):
        if path.stat().st_size > 15_000:  # icons and formulas are smaller
            cut(path, out / "teach", 12 if path.stat().st_size > 150_000 else 2, 0.25)
    for path in sorted(testing.rglob("*.jpg")):
        if "doc" not in path.relative_to(testing).parts:  # a manual's screenshots
            cut(path, out / "test", 4, 0.4)
    for archive in sorted([*teaching.rglob("erase.rcc"), *teaching.rglob("explore_*_animals.rcc")]):
        for number, picture in enumerate(webp_pictures(archive)):
            if Image.open(picture).width >= 400:
                cut(picture, out / "teach", 8, 0.25, f"{archive.stem}_{number}")
