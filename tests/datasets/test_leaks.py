"""Twelve patients with three pictures each, recorded in the many ways that people do it."""

import random
import stat

import cv2
import numpy as np
import openpyxl
import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll
from lesionlab.datasets import copies, repeats
from lesionlab.evaluation.compare.compare import _plan
from lesionlab.features.keypoints import find_keypoints, same_skin
from lesionlab.training.holdout import choose_holdout
from lesionlab.training.id_marks import id_marks, marked_rows

PATIENT = np.arange(36) // 3
NAMES = [f"{n:02d}.jpg" for n in range(36)]
LABELS = [("mel", "nv")[p % 2] for p in PATIENT]


def table(**columns):
    return pd.DataFrame({"image": NAMES, "label": LABELS, **columns}).to_csv(index=False).split()


def patients_on_both_sides(split):
    patient = split["image"].str.extract(r"(\d\d)\.\w+$")[0].astype(int) // 3
    assert set(split["split"]) == {"train", "test"}
    return (split["split"].groupby(patient).nunique() > 1).sum()


@pytest.mark.parametrize("column", ["patient_uid", "PatientID", "Subject_Key"])
@pytest.mark.parametrize("extra", [{}, {"prediction": "mel"}])
def test_patient_columns_are_used(lay, column, extra):
    folder = lay(NAMES, {"t.csv": table(**{column: PATIENT}, **extra)})
    assert patients_on_both_sides(ll.split(folder, test=0.3)) == 0


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        ("case", PATIENT),
        ("group", PATIENT),
        ("hospital_number", PATIENT),
        ("clinic_patient_id", PATIENT),
        ("who", [f"AB-{p:03d}" for p in PATIENT]),
        ("kto", [chr(65 + p) * 5 for p in PATIENT]),
    ],
)
def test_a_column_that_looks_like_a_grouping_stops_until_it_is_explained(lay, column, cells):
    folder = lay(NAMES, {"t.csv": table(**{column: cells})})
    for command in (ll.split, ll.train, lambda data: ll.compare(data, ["naive-bayes"])):
        with pytest.raises(ll.LesionlabError, match=f"--group-column '{column}'"):
            command(*([folder, "naive-bayes"] if command is ll.train else [folder]))
    assert patients_on_both_sides(ll.split(ll.load_dataset(folder, group_column=column))) == 0
    assert len(set(ll.split(ll.load_dataset(folder, not_group=[column]))["group"])) == 36


def test_a_second_table_names_the_patients_of_a_named_one(lay):
    who = ["image,patient", *(f"{n},{p}" for n, p in zip(NAMES, PATIENT, strict=True))]
    folder = lay(NAMES, {"t.csv": table(), "who.csv": who, "broken.csv": ["a,a", "1,2"]})
    assert list(ll.load_dataset(folder / "t.csv").groups) == list(PATIENT)


def test_ordinary_columns_stop_nothing(lay):
    columns = {"age": 20 + PATIENT, "group": ["control", "treated"] * 18, "size": PATIENT + 0.5}
    columns |= {
        "taken": [f"2024-01-{n % 9 + 1:02d}" for n in range(36)],
        "camera": "D200",
        "patient_age": 30 + PATIENT,
    }
    assert len(ll.split(lay(NAMES, {"t.csv": table(**columns)}))) == 36


def test_merged_cells_hold_for_each_row_also_once_saved_as_csv(lay):
    once = [f"P{p}" if n % 3 == 0 else "" for n, p in enumerate(PATIENT)]
    folder = lay(NAMES, {"t.csv": table(patient=once)})
    assert list(ll.load_dataset(folder).groups) == list(PATIENT)
    (folder / "t.csv").unlink()
    book = openpyxl.Workbook()
    for row in [("image", "label", "patient"), *zip(NAMES, LABELS, once, strict=True)]:
        book.active.append(row)
    for top in range(2, 38, 3):
        book.active.merge_cells(f"B{top}:B{top + 2}")
        book.active.merge_cells(f"C{top}:C{top + 2}")
    book.save(folder / "t.xlsx")
    data = ll.load_dataset(folder)
    assert (list(data.groups), list(data.table["label"].str.lower())) == (list(PATIENT), LABELS)


@pytest.mark.parametrize("with_table", [False, True])
@pytest.mark.parametrize(
    "pattern",
    [
        "{c}/P{p}/{n}",
        "P{p}/{c}/{n}",
        "all/{c}/images/{name}/{n}",
        "{c}/patient{p}_{n}",
        "{c}/img_{p}/{n}",
    ],
)
def test_patients_in_folders_and_file_names(lay, pattern, with_table):
    files = [
        pattern.format(c=c, p=p, n=n, name=chr(97 + p) * 4)
        for c, p, n in zip(LABELS, PATIENT, NAMES, strict=True)
    ]
    rows = ["image,label", *(f"{f},{c}" for f, c in zip(files, LABELS, strict=True))]
    folder = lay(files, {"t.csv": rows} if with_table else {})
    assert ll.load_dataset(folder).classes == ["MEL", "NV"]
    assert patients_on_both_sides(ll.split(folder, test=0.3)) == 0


def test_a_few_patient_folders_count_but_subtypes_do_not(lay):
    few = lay([f"{'ab'[p % 2]}/P{p}/{n}.jpg" for p in range(4) for n in range(2)])
    assert len(set(ll.load_dataset(few).groups)) == 4
    kinds = ["malignant/mel", "malignant/bcc", "benign/nv", "benign/df"]
    data = ll.load_dataset(lay([f"{k}/{n}.jpg" for k in kinds for n in range(2)], root="e"))
    assert (data.classes, len(set(data.groups))) == (["benign", "malignant"], 8)


def test_dicom_headers_name_the_patient(tmp_path):
    pydicom = pytest.importorskip("pydicom")
    for n in range(12):
        record = pydicom.Dataset()
        record.PatientID, record.SOPClassUID = f"X{n // 3}", pydicom.uid.VLPhotographicImageStorage
        record.set_pixel_data(draw_lesion(n, size=(60, 80))[0], "RGB", 8)
        record.save_as(tmp_path / (f"IM{n:02d}" + ".dcm" * (n % 2)), enforce_file_format=True)
    assert list(ll.load_dataset(tmp_path).groups) == list(PATIENT[:12])


def test_lesion_groupings_one_folder_above_the_labels(lay):
    truth = ["image,MEL,NV", *(f"ISIC_{n:07d},{n // 2 % 2},{1 - n // 2 % 2}" for n in range(8))]
    lesions = ["image,lesion_id", *(f"ISIC_{n:07d},HAM_{n // 2}" for n in range(8))]
    labels = "ISIC2018_Task3_Training_GroundTruth/ISIC2018_Task3_Training_GroundTruth.csv"
    folder = lay(
        [f"in/put/ISIC_{n:07d}.jpg" for n in range(8)],
        {labels: truth, "ISIC2018_Task3_Training_LesionGroupings.csv": lesions},
    )
    data = ll.load_dataset(folder / "in/put", labels=folder / labels)
    assert list(data.groups) == [0, 0, 1, 1, 2, 2, 3, 3]


def turned_copies(folder, count):
    """Each picture, then turned by ten degrees and cropped, then that mirrored the other way."""
    for n in range(count):
        image = draw_lesion(n, size=(180, 240))[0]
        for k, (angle, step) in enumerate([(0, 1), (10, 1), (-10, -1)]):
            turned = cv2.warpAffine(image, cv2.getRotationMatrix2D((120, 90), angle, 1), (240, 180))
            Image.fromarray(turned[18:-18, 24:-24][:, ::step]).save(folder / f"{3 * n + k:02d}.jpg")


@pytest.mark.parametrize("all_pairs_up_to", [40, 0])
def test_turned_and_cropped_copies_are_found_by_content_once(
    tmp_path, monkeypatch, all_pairs_up_to
):
    monkeypatch.setenv("LESIONLAB_CACHE", str(cache := tmp_path / ".cache"))
    monkeypatch.setattr(repeats, "_ALL_PAIRS_UP_TO", all_pairs_up_to)
    turned_copies(tmp_path, 4)
    assert list(ll.load_dataset(tmp_path).groups) == list(PATIENT[:12])
    monkeypatch.setattr(copies, "read_image", None)
    monkeypatch.setattr(repeats, "marks_of", None)
    with monkeypatch.context() as unread:
        unread.setattr(repeats, "read_image", None)
        assert list(ll.load_dataset(tmp_path).groups) == list(PATIENT[:12])
    if all_pairs_up_to:  # a search of other rows may try new pairs, whose images it reads
        monkeypatch.setattr(repeats, "read_image", None)
    assert list(ll.load_dataset(tmp_path, exclude=["11"]).groups) == list(PATIENT[:11])
    assert not any(
        p.stat().st_mode & (stat.S_IRWXG | stat.S_IRWXO) for p in (cache, *cache.iterdir())
    )


def test_a_replaced_file_and_a_broken_cache_give_the_right_groups(lay, monkeypatch, tmp_path):
    monkeypatch.setenv("LESIONLAB_CACHE", str(tmp_path / "cache"))
    assert list(ll.load_dataset(lay({"a.jpg": 1, "b.jpg": 2})).groups) == [0, 1]
    assert list(ll.load_dataset(folder := lay({"b.jpg": 1})).groups) == [0, 0]
    (tmp_path / "cache/images.sqlite").write_text("not a database, " * 100)
    assert list(ll.load_dataset(folder).groups) == [0, 0]


def test_copies_are_found_by_name(lay):
    folder = lay([f"{p:02d}_jpg.rf.{n:032x}.jpg" for n, p in enumerate(PATIENT[:9])])
    assert list(ll.load_dataset(folder).groups) == list(PATIENT[:9])


def test_a_repeat_of_a_test_image_does_not_train(tmp_path):
    turned_copies(tmp_path, 2)
    sides = ["test", "train", "train", "train", "train", "train"]
    pd.DataFrame({"image": NAMES[:6], "set": sides}).to_csv(tmp_path / "t.csv", index=False)
    assert [p[-6:] for p in ll.load_dataset(tmp_path).for_training().table["path"]] == NAMES[3:6]


def test_identical_files_under_two_ids_stop_with_advice_that_works(lay, cli, tmp_path):
    sides = np.where(PATIENT < 4, "test", "train")
    seeds = {name: n for n, name in enumerate(NAMES)} | {"18.jpg": 0}
    folder = lay(seeds, {"t.csv": table(patient=PATIENT, split=sides)})
    assert len(set(ll.load_dataset(folder).groups)) == 11
    compare = ["compare", folder, "--method", "naive-bayes", "--out", tmp_path / "c"]
    status, _, message = cli(*compare)
    assert status == 2 and "lesionlab split" in message and "00.jpg" in message
    assert cli(*compare, "--allow-overlap")[0] == 0
    assert pd.read_csv(tmp_path / "c/comparison.csv")["leaky"].all()
    assert cli("split", folder, "--out", tmp_path / "new.csv")[0] == 0
    mended = pd.read_csv(tmp_path / "new.csv")
    assert set(PATIENT[mended["split"] == "test"]) == {0, 1, 2, 3, 6}
    assert cli(*compare, "--split", tmp_path / "new.csv")[0] == 0
    assert not pd.read_csv(tmp_path / "c/comparison.csv")["leaky"].any()


@pytest.mark.parametrize(
    ("roots", "form", "recognised"),
    [
        (("d/train", "d/test"), "{}", 36),
        (("d/training_set", "d/val"), "L{}", 36),
        (("north", "south"), "{}", 0),
        (("north/train", "south/test"), "P{:03d}", 0),
        (("north", "south"), "20240{:02d}", 0),
        (("north", "south"), "HAM_{:07d}", 36),
        (("north", "south"), "5{}3817", 36),
    ],
)
def test_an_equal_id_counts_only_with_further_evidence(lay, roots, form, recognised):
    rows = {"t.csv": table(lesion_id=[form.format(p) for p in PATIENT])}
    trained, tested = (ll.load_dataset(lay(NAMES, rows, root)) for root in roots)
    assert marked_rows(id_marks(trained), tested).sum() == recognised


def random_data(rng, lay):
    """A data set in a random layout, and each file's true patient."""
    layout = rng.choice(["column", "column", "lesions", "folders", "two tables", "names"])
    column = rng.choice(["patient_id", "MRN", "case", "group", "patient_uid", "Fall", "owner", "x"])
    form = rng.choice(["{}", "P{:03d}", "{}.0", "K-{}-b"])
    rows = []
    for patient in range(rng.randint(12, 14)):
        label = ("mel", "nv")[patient % 2]
        for lesion in range(1 if layout == "lesions" else rng.randint(1, 2)):
            for _ in range(2):
                rows.append(
                    {"person": patient, "label": label, "lesion": lesion, "seed": len(rows)}
                )
    rows = pd.DataFrame(rows).assign(id=lambda t: (t["person"] + 1).map(form.format))
    if rng.random() < 0.5:  # one file was also filed under somebody else
        rows.loc[rows.index[rows["person"] == 2][0], "seed"] = 0
        rows["person"] = rows["person"].replace(2, 0)
    pattern = {"folders": "{label}/P{id}/{n}.jpg", "names": "{label}/pat{number}_{n}.jpg"}
    rows["image"] = [
        pattern.get(layout, "images/{n}.jpg").format(n=n, number=number, **row)
        for (n, row), number in zip(rows.iterrows(), pd.factorize(rows["id"])[0], strict=True)
    ]
    rows = rows.sample(frac=1, random_state=rng.randrange(99))
    rows[column], rows["lesion_id"] = rows["id"], rows["id"]
    written = {
        "column": {"t.csv": ["image", "label", column]},
        "lesions": {"t.csv": ["lesion_id", "image", "label"]},
        "two tables": {"t.csv": ["image", "label"], "who.csv": [column, "image"]},
    }.get(layout, rng.choice([{}, {"t.csv": ["image", "label"]}]))
    separator = rng.choice(",;\t")
    tables = {
        n: rows[c].to_csv(index=False, sep=separator).splitlines() for n, c in written.items()
    }
    folder = lay(dict(zip(rows["image"], rows["seed"], strict=True)), tables)
    return folder, column, {str(folder / f): p for f, p in rows[["image", "person"]].to_numpy()}


@pytest.mark.parametrize("seed", range(30))
def test_no_patient_lies_on_two_sides_of_any_split(lay, seed):

    folder, column, patients = random_data(random.Random(seed), lay)

    def check(data):
        training = data.split(0.25, seed)[0]
        for rows, sides in (
            (data, ll.split(data, test=0.3, val=0.2, seed=seed)["split"]),
            (data, ll.split(data, folds=3, seed=seed)["fold"]),
            (data, ll.split(data, hold_out=("path", data.table["path"][seed % 24]))["split"]),
            (data, _plan(data, None, seed, only_tables=False)[1][0]),
            (data, np.argmax(_plan(data, 3, seed, only_tables=False)[1], axis=0)),
            (training, choose_holdout(training, seed)),
        ):
            assert len(set(sides)) > 1
            assert pd.Series(sides).groupby(rows.table["path"].map(patients)).nunique().max() == 1

    try:
        check(ll.load_dataset(folder))
    except ll.LesionlabError as stop:
        assert f"--group-column '{column}'" in str(stop)
        check(ll.load_dataset(folder, group_column=column))


def test_a_ruler_alone_is_not_the_same_skin():
    def with_ruler(seed, angle):
        ruler = np.zeros((300, 400), np.uint8)
        cv2.putText(ruler, "mm 0 1 2 3 4 5 6 7", (110, 275), cv2.FONT_HERSHEY_SIMPLEX, 0.5, 255)
        ruler = cv2.warpAffine(ruler, cv2.getRotationMatrix2D((200, 150), angle, 1), (400, 300))
        image = draw_lesion(seed, size=(300, 400))[0] * (1 - ruler[..., None] / 400)
        return find_keypoints(image.astype(np.uint8))

    assert same_skin(with_ruler(1, 0), with_ruler(1, 12))
    assert not any(same_skin(with_ruler(1, 0), with_ruler(seed, 12)) for seed in (2, 3, 4))


def test_other_photographs_of_a_trained_lesion_stop_an_evaluation(lay):
    rows = {"t.csv": table(lesion_id=PATIENT + 1)}
    seeds = {"d/train": 0, "d/test": 100, "elsewhere": 100}
    trained, tested, outside = (
        lay({name: first + n for n, name in enumerate(NAMES)}, rows, root)
        for root, first in seeds.items()
    )
    model = ll.train(trained, "naive-bayes")
    with pytest.raises(ll.LesionlabError, match="36 of these images have the id of a patient"):
        ll.evaluate(model, tested)
    assert "OVERLAP" not in repr(ll.evaluate(model, outside))


def test_a_stray_identical_file_is_left_out_of_training(lay):
    rows = [f"{n}.jpg,P{n},{'test' if n < 250 else 'train'}" for n in range(252)]
    images = {f"{n}.jpg": n for n in range(252)} | {"251.jpg": 0}
    data = ll.load_dataset(lay(images, {"t.csv": ["image,patient,split", *rows]}))
    assert list(data.for_training().table["patient"]) == ["P250"]
