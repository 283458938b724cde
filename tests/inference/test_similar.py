import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll
from lesionlab.inference import descriptors


@pytest.fixture(scope="module")
def collection(tmp_path_factory):
    """Each lesion has two photographs, which do not look alike. The last is a test row."""
    folder, rows = tmp_path_factory.mktemp("reference"), []
    for number in range(20):
        kind, name = ("naevus", "angioma")[number // 2 % 2], f"{number}.png"
        Image.fromarray(draw_lesion(number, kind, (150, 200))[0]).save(folder / name)
        rows.append(
            (name, kind, f"P{number // 4}", number // 2 % 2, ("train", "test")[number > 15])
        )
    columns = ["image", "diagnosis", "patient_id", "lesion_id", "split"]
    pd.DataFrame(rows, columns=columns).to_csv(folder / "labels.csv", index=False)
    return folder


@pytest.fixture(scope="module")
def reference(collection):
    return ll.Reference(collection)


def lesions(cases):
    return sorted(int(Path(case.path).stem) // 2 for case in cases)


@pytest.mark.parametrize("kind", ["naevus", "angioma"])
def test_the_nearest_cases_look_alike(reference, kind):
    cases = reference.similar(draw_lesion(99, kind, (150, 200))[0], 3)
    assert [case.label for case in cases] == [reference.vote(cases)] * 3 == [kind] * 3
    assert cases[0].similarity >= cases[1].similarity >= cases[2].similarity


def test_the_same_lesion_and_test_rows_are_never_shown(reference, collection):
    new = draw_lesion(99, size=(150, 200))[0]
    assert lesions(reference.similar(new, 20)) == list(range(8))
    assert lesions(reference.similar(new, 20, patient="p1", lesion="01")) == [0, 1, 2, 4, 5, 6, 7]
    assert lesions(reference.similar(new, 20, lesion="1")) == [0, 2, 4, 6]
    turned = np.asarray(Image.open(collection / "0.png").rotate(25, Image.BICUBIC))
    for again in (collection / "0.png", turned):
        assert lesions(reference.similar(again, 20)) == list(range(1, 8))


def test_each_image_is_indexed_once(reference, collection, monkeypatch):
    described, read = [], descriptors.read_image
    monkeypatch.setattr(descriptors, "read_image", lambda *a: described.append(a) or read(*a))
    ll.Reference(collection)
    assert not described
    shutil.copy(collection / "19.png", collection / "15.png")
    ll.Reference(collection)
    assert len(described) == 1


def test_a_classical_model_serves_too_and_no_labels_is_an_error(collection, svm_file, photos):
    assert len(ll.Reference(collection, svm_file).similar(photos / "a.jpg")) == 5
    with pytest.raises(ll.LesionlabError, match="no labelled images"):
        ll.Reference(photos)
