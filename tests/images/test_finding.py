import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

from lesionlab.core.files import read_head
from lesionlab.images.finding import index_files, index_names, walk

PHOTOS = {"a.avif": "AVIF", "b.gif": "GIF", "c.jp2": "JPEG2000", "d": "JPEG", "ISIC_1.jpg": "JPEG"}
OTHERS = ["ISIC_1_attribute_streaks.png", "ISIC_1_segmentation.png", "e.CR2", "LICENSE", "f.pdf"]


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "d").mkdir()
    for name, kind in PHOTOS.items():
        Image.fromarray(draw_lesion(0, size=(96, 128))[0]).save(folder / name, kind)
    for name in [*OTHERS, "Thumbs.db", "._a.avif"]:
        (folder / name).write_text("something")
    return folder


@pytest.mark.parametrize(
    "command",
    [
        "analyze --out .",
        "segment --algorithm otsu --out .",
        "features --set abcd --out results.csv",
    ],
)
def test_every_file_is_used_or_named(cli, folder, monkeypatch, command):
    monkeypatch.chdir(folder.parent)
    status, _, messages = cli(*command.split(), "d")
    assert status == 0
    assert sorted(pd.read_csv("results.csv")["image"].str[2:]) == sorted(PHOTOS)
    assert all(name in messages for name in OTHERS) and "Thumbs" not in messages


def test_names_and_first_bytes_give_the_same_index_as_the_disk(folder):
    for name in ("IM0001", "1.2.840.5", "DICOMDIR"):
        (folder / name).write_bytes(bytes(128) + b"DICM")
    kinds = index_names({path.name: read_head(path) for path in folder.iterdir()})
    photos = {name for name, kind in kinds.items() if kind == "photo"}
    assert photos == {*PHOTOS, "IM0001", "1.2.840.5"}
    assert photos == {path.name for path in index_files(walk(folder), folder).photos}
