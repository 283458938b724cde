import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll
from lesionlab.datasets.label_sets import allowed_classes
from lesionlab.datasets.public import credits, image_types
from lesionlab.metrics.flagging import concerning_rows


@pytest.fixture
def milk(tmp_path):
    truth, metadata = ["lesion_id,BCC,NV,SCCKA"], ["lesion_id,image_type,isic_id,attribution"]
    for n, marks in enumerate(["1.0,0.0,0.0", "0.0,1.0,0.0", "0.0,0.0,1.0"]):
        truth.append(f"IL_{n},{marks}")
        (folder := tmp_path / "MILK10k_Training_Input" / f"IL_{n}").mkdir(parents=True)
        for k, kind in enumerate(["clinical: close-up", "dermoscopic"]):
            metadata.append(f"IL_{n},{kind},ISIC_{n}{k},MILK study team")
            Image.fromarray(draw_lesion(2 * n + k, size=(48, 64))[0]).save(
                folder / f"ISIC_{n}{k}.jpg"
            )
    (tmp_path / "MILK10k_Training_GroundTruth.csv").write_text("\n".join(truth))
    (tmp_path / "MILK10k_Training_Metadata.csv").write_text("\n".join(metadata))
    return tmp_path


def test_milk10k_loads_as_it_is_downloaded(milk):
    data = ll.load_dataset(milk)
    assert list(data.table["label"]) == ["BCC", "BCC", "NV", "NV", "SCCKA", "SCCKA"]
    assert list(image_types(data.table)) == ["clinical", "dermoscopic"] * 3
    assert list(data.groups) == [0, 0, 1, 1, 2, 2]
    assert [(c["name"], c["licence"]) for c in credits(data.table)] == [("MILK10k", "CC BY-NC 4.0")]


def test_a_table_keyed_by_lesion_finds_its_images_by_their_folder(milk):
    (milk / "MILK10k_Training_Metadata.csv").unlink()
    assert list(ll.load_dataset(milk).table["label"]) == [
        "BCC",
        "BCC",
        "NV",
        "NV",
        "SCCKA",
        "SCCKA",
    ]


def test_a_split_files_group_joins_lesions_and_may_not_cross_sides(milk, tmp_path_factory):
    def load(last_side):
        path = tmp_path_factory.mktemp("split") / "split.csv"
        sides = zip(range(3), ["train", "test", last_side], "aba", strict=True)
        rows = [f"ISIC_{n}{k},{side},{group}" for n, side, group in sides for k in range(2)]
        path.write_text("\n".join(["image,split,group", *rows]))
        return ll.load_dataset(milk, split=path)

    assert list(load("train").groups) == [0, 0, 1, 1, 0, 0]
    with pytest.raises(ll.LesionlabError, match="two sides"):
        load("test")


def test_a_set_of_classes_is_no_class_of_its_own(milk):
    data = ll.load_dataset(milk, label_map={"SCCKA": "bcc | NV"})
    assert data.classes == ["NV", "BCC"]
    assert "one of NV, BCC" in data.summary()


def test_a_set_says_only_what_all_its_classes_share():
    classes = ["MEL", "NV", "BKL", "SCC"]
    allowed = allowed_classes(pd.Series(["benign", "MEL|SCCKA", "MEL|NV", ""]), classes, "It")
    assert allowed.astype(int).tolist() == [[0, 1, 1, 0], [1, 0, 0, 1], [1, 1, 0, 0], [0, 0, 0, 0]]
    assert str(concerning_rows(allowed, classes, ["MEL", "SCC"]).tolist()) == "[0.0, 1.0, nan, nan]"
    with pytest.raises(ll.LesionlabError, match=r"no class SCC\|AKIEC"):
        allowed_classes(pd.Series(["SCC|AKIEC"]), classes, "It")
