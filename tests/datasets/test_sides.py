"""Test rows stay test rows, and a folder becomes a class only with evidence."""

import ntpath
import os
from pathlib import Path

import openpyxl
import pandas as pd
import pytest

import lesionlab as ll

NAMES = [f"{n:02d}.jpg" for n in range(24)]
ROWS = [f"{name},{('mel', 'nv')[n % 2]},P{n},{'ns'[n // 2 % 2]}" for n, name in enumerate(NAMES)]
HEADER = "image,label,patient,site"


def trained(data):
    return sorted(Path(path).name for path in data.for_training().table["path"])


def marked(column, test, other):
    return [f"{HEADER},{column}", *(f"{r},{test if n < 4 else other}" for n, r in enumerate(ROWS))]


@pytest.mark.parametrize(
    "tables",
    [
        {"t.csv": marked("set", "test", "train")},
        {"t.csv": marked("Teil", "Testing", "")},
        {"t.csv": marked("dataset", "held-out", "training")},
        {"t.csv": marked("cohort", "external validation", "development")},
        {"t.csv": marked("fold", "test", "2")},
        {"t.csv": marked("is_test", "1", "0")},
        {"t.csv": marked("is_train", "False", "True")},
        {"train.csv": [HEADER, *ROWS[4:]], "test.csv": [HEADER, *ROWS[:4]]},
        {"skin_train.csv": [HEADER, *ROWS[4:]], "skin_val.csv": [HEADER, *ROWS[:4]]},
        {"labels.csv": [HEADER, *ROWS], "test.txt": [name[:2] for name in NAMES[:4]]},
    ],
)
def test_every_way_of_marking_test_rows(lay, tables):
    data = ll.load_dataset(lay(NAMES, tables))
    assert (trained(data), len(data.for_testing())) == (NAMES[4:], 4)


def test_sheets_named_train_and_test(lay):
    book = openpyxl.Workbook()
    for title, rows in (("Train", ROWS[4:]), ("Test", ROWS[:4])):
        sheet = book.create_sheet(title)
        for row in (HEADER, *rows):
            sheet.append(row.split(","))
    book.save((folder := lay(NAMES)) / "t.xlsx")
    data = ll.load_dataset(folder)
    assert (len(data), trained(data)) == (24, NAMES[4:])


def test_a_lone_table_named_test_marks_nothing(lay):
    assert trained(ll.load_dataset(lay(NAMES, {"test.csv": [HEADER, *ROWS]}))) == NAMES


@pytest.mark.parametrize("options", [{"folds": 4}, {"hold_out": ("site", "s")}, {"val": 0.2}])
def test_split_keeps_test_marks(lay, tmp_path, options):
    folder = lay(NAMES, {"t.csv": marked("split", "test", "train")})
    table = ll.split(folder, out=tmp_path / "s.csv", **options)
    assert set(table["split"][:4]) == {"test"}
    assert not set(trained(ll.load_dataset(folder, split=tmp_path / "s.csv"))) & set(NAMES[:4])
    if "folds" in options:
        assert list(pd.read_csv(tmp_path / "s.csv")["fold"].isna()) == [True] * 4 + [False] * 20


def test_splitting_again_does_not_enlarge_the_test_side(lay, cli):
    folder = lay(NAMES, {"t.csv": [HEADER, *ROWS]})
    for seed, share, count in ((0, 0.25, 6), (1, 0.25, 6), (2, 0.5, 12), (0, 0.25, 6)):
        cli("split", folder, "--out", folder / "split.csv", "--seed", seed, "--test", share)
        assert (pd.read_csv(folder / "split.csv")["split"] == "test").sum() == count
    assert (ll.split(folder, test=0.25)["split"] == "test").sum() == 6


def test_split_replaces_no_other_file(lay, tmp_path):
    one, other = (lay(NAMES, {"t.csv": [HEADER, *ROWS]}, root) for root in "ab")
    ll.split(one, out=tmp_path / "s.csv")
    (tmp_path / "mine.csv").write_text("image,note\n")
    for name in ("s.csv", "mine.csv"):
        with pytest.raises(ll.LesionlabError, match="would be overwritten"):
            ll.split(other, out=tmp_path / name)


def test_a_split_across_windows_drives(lay, monkeypatch):
    data = ll.load_dataset(lay(NAMES, {"t.csv": [HEADER, *ROWS]}))
    data.table["path"] = [rf"{'CD'[n % 2]}:\photos\{name}" for n, name in enumerate(NAMES)]
    with monkeypatch.context() as windows:
        windows.setattr(os, "path", ntpath)
        names = ll.split(data)["image"]
    assert list(names[:2]) == ["C/photos/00.jpg", "D/photos/01.jpg"]


@pytest.mark.parametrize(
    ("sides", "classes"),
    [
        (("base_dir/train_dir", "base_dir/val_dir"), ("MEL", "NV")),
        (("seg_train", "seg_test"), ("MEL", "NV")),
        (("north/Train Set", "south/holdout"), ("MEL", "NV")),
        (("train", "test"), ("plum", "quince")),
    ],
)
def test_side_folders_are_no_classes(lay, sides, classes):
    data = ll.load_dataset(lay([f"{s}/{c}/{n}.jpg" for s in sides for c in classes for n in "ab"]))
    assert data.classes == list(classes)
    assert all(sides[0] in path for path in data.for_training().table["path"])
    assert len(data.for_testing()) == 4


@pytest.mark.parametrize("folders", [("batch1", "batch2"), ("2021", "2022"), ("P01", "P02")])
def test_batches_and_patients_are_no_classes(lay, folders):
    data = ll.load_dataset(lay([f"{folder}/{n}.jpg" for folder in folders for n in "ab"]))
    assert (data.classes, data.doubts) == ([], ())


def test_other_folders_are_classes_only_when_the_user_says_so(lay):
    folder = lay([f"{town}/{n}.jpg" for town in ("graz", "linz") for n in "abc"])
    with pytest.raises(ll.LesionlabError, match="--label-column folder"):
        ll.train(folder, "naive-bayes")
    assert ll.load_dataset(folder, label_column="folder").classes == ["graz", "linz"]
    assert ll.load_dataset(folder, label_map={"graz": "MEL"}).classes == ["MEL", "linz"]
    assert len(ll.split(ll.load_dataset(folder, label_column="none"))) == 6
