import cv2
import numpy as np
import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll


def test_audit_finds_each_planted_problem(tmp_path):
    images = {str(n): draw_lesion(n, size=(240, 320))[0] for n in range(8)}
    images["flipped"] = cv2.resize(images["0"][:, ::-1], (400, 300))
    images["again"] = cv2.warpAffine(
        images["1"],
        cv2.getRotationMatrix2D((150, 125), 25, 1.15),
        (320, 240),
        borderMode=cv2.BORDER_REFLECT,
    )
    for name, image in images.items():
        Image.fromarray(image).save(tmp_path / f"{name}.jpg", quality=92)
    (tmp_path / "bad.jpg").touch()
    Image.new("L", (50, 90)).save(tmp_path / "2_mask.png")
    rows = [f"{n},a,P{n},train" for n in range(7)] + [
        "7,a,P6,test",
        "flipped,<b>,Q,train",
        "again,a,R,test",
        "bad,a,S,train",
    ]
    (tmp_path / "labels.csv").write_text("\n".join(["image,label,patient_id,split", *rows]))
    found = ll.audit(tmp_path, out=tmp_path / "out")
    assert [(p["first"][-5], p["kind"], p["across_split"]) for p in found.pairs] == [
        ("1", "same lesion", True),
        ("0", "copy", False),
    ]
    assert [len(cases) for cases in found.findings.values()] == [1, 1, 1, 1, 0]
    assert "&lt;b&gt;" in (tmp_path / "out/report.html").read_text()


def test_audit_names_a_column_that_gives_the_label_away(clinic):
    data = ll.load_dataset(clinic)
    data.table["biopsied"] = np.where(data.table["label"] == "melanoma", "yes", "no")
    assert [
        text.split()[0] for text in ll.audit(data).findings["Columns that give the label away"]
    ] == ["biopsied"]


@pytest.mark.parametrize(
    ("options", "tested"),
    [({"val": 0.2}, 14), ({"folds": 4}, 18), ({"hold_out": ("Site", "NORTH")}, 36)],
)
def test_a_written_split_loads_again(clinic, tmp_path, options, tested):
    ll.split(clinic, out=tmp_path / "s.csv", **options)
    data = ll.load_dataset(clinic, split=tmp_path / "s.csv")
    assert len(data.for_testing()) == pytest.approx(tested, abs=4)
    assert pd.read_csv(tmp_path / "s.csv")["split"].tolist() == data.table["split"].tolist()


def test_a_split_never_overwrites_the_labels(clinic):
    with pytest.raises(ll.LesionlabError, match="is an input"):
        ll.split(clinic, out=clinic / "labels.csv")


def test_wrong_labels_come_first_by_the_probe_and_by_a_comparisons_folds(halves, tmp_path):
    table = pd.concat([half.table for half in halves], ignore_index=True)
    wrong = table.index[table["label"] == "naevus"][[0, 5, -1]]  # the last is a test row
    table.loc[wrong, "label"] = "angioma"
    data, planted = ll.Dataset(table), set(table["path"][wrong[:2]])
    ll.compare(data, ["logistic-regression"], folds=3, out=tmp_path / "folds")
    scores = tmp_path / "folds/predictions/logistic-regression.csv"
    assert pd.read_csv(scores).groupby("group")["fold"].nunique().max() == 1
    for predictions, within in ((scores, 2), (None, 6)):
        ll.audit(data, predictions=predictions, out=tmp_path / "audit")
        ranked = pd.read_csv(tmp_path / "audit/suspect_labels.csv")
        assert set(ranked["image"]) == set(halves[0].table["path"])
        assert planted <= set(ranked["image"][:within])
    assert "angioma, looks like naevus" in (tmp_path / "audit/report.html").read_text()
