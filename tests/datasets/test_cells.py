"""Labels, subgroups and scores, as people write them."""

import numpy as np
import pandas as pd
import pytest

import lesionlab as ll
from lesionlab.core.classes import usually_concerning, usually_harmless
from lesionlab.datasets.predictions import read_predictions
from lesionlab.datasets.shares import read_shares
from lesionlab.datasets.strata import strata
from lesionlab.datasets.tables import numbers

NAMES = ["a.jpg", "b.jpg", "c.jpg", "d.jpg"]


def rows(header, *cells):
    return [f"image,{header}", *(f"{n},{c}" for n, c in zip(NAMES, cells, strict=True))]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["6,705", "514", "1,234,567"], [6705, 514, 1234567]),
        (["6 705", "1'113", "\u22122"], [6705, 1113, -2]),
        (["1,234.5", "0.5"], [1234.5, 0.5]),
        (["1.234,5", "0,125"], [1234.5, 0.125]),
        (["1,000", "0,000"], [1, 0]),
    ],
)
def test_thousands_and_decimals(cells, expected):
    assert numbers(pd.Series(cells)).tolist() == expected


@pytest.mark.parametrize(
    "cells",
    [
        ("1", "1.0", "0", "0.0"),
        ("AK (actinic keratosis)", "Actinic keratosis", "Naevus", "NV"),
        ("basal-cell carcinoma", "BCC", "Seborrhoeic keratosis", "seborrheic keratosis (SK)"),
    ],
)
def test_spellings_of_one_class(lay, cells):
    labels = ll.load_dataset(lay(NAMES, {"t.csv": rows("label", *cells)})).table["label"]
    assert list(pd.factorize(labels)[0]) == [0, 0, 1, 1]


def test_names_that_are_concerning_harmless_or_neither():
    names = ["Melanoma invasive", "BCC", "NV", "Bowen's disease", "non-melanoma", "other", "wart"]
    assert usually_concerning(names) == ["Melanoma invasive", "BCC", "Bowen's disease"]
    assert usually_harmless(names) == ["NV", "wart"]


@pytest.mark.parametrize("header", ["male,female", "itchy,calm"])
def test_yes_or_no_columns_do_not_override_class_folders(lay, header):
    files = ["mel/a.jpg", "mel/b.jpg", "nv/c.jpg", "nv/d.jpg"]
    data = ll.load_dataset(lay(files, {"t.csv": rows(header, "1,0", "0,1", "1,0", "0,1")}))
    assert list(data.table["label"]) == ["MEL", "MEL", "NV", "NV"]


def test_class_columns_among_other_yes_or_no_columns(lay):
    table = rows("MEL,NV,male,female,biopsied", "1,0,1,0,1", "1,0,0,1,1", "0,1,1,0,0", "0,1,0,1,1")
    assert list(ll.load_dataset(lay(NAMES, {"t.csv": table})).table["label"]) == [
        *("MEL", "MEL", "NV", "NV")
    ]


def test_a_label_column_that_cuts_across_class_folders_stops(lay):
    files = ["mel/a.jpg", "mel/b.jpg", "nv/c.jpg", "nv/d.jpg"]
    folder = lay(files, {"t.csv": rows("category", "near", "far", "near", "far")})
    with pytest.raises(ll.LesionlabError, match="--label-column"):
        ll.split(folder)
    assert ll.load_dataset(folder, label_column="folder").classes == ["MEL", "NV"]


def test_spellings_of_one_subgroup():
    found = strata(
        pd.Series(["2", "II", "Type II", "ii", "Fitzpatrick 2", "2.0", "III", "3", "NA"])
    )
    assert [int(members.sum()) for members in found.values()] == [6, 2, 1]
    assert len(strata(pd.Series(["Male", "male ", "M", "F", "female"]))) == 2


@pytest.fixture
def predict(lay, tmp_path):
    data = ll.load_dataset(lay(NAMES, {"t.csv": rows("label", "MEL", "MEL", "NV", "NV")}))

    def predict(header, melanoma, naevus):
        (path := tmp_path / "p.csv").write_text(
            "\n".join(rows(header, *[melanoma] * 2, *[naevus] * 2))
        )
        return ll.evaluate(None, data, predictions=path).accuracy, read_predictions(path, data)

    return predict


@pytest.mark.parametrize(
    "table",
    [
        ("MEL,NV,BCC", "20,10,70", "10,20,70"),
        ("MEL,NV,BCC", "20%,10%,70%", "10%,20%,70%"),
        ("MEL,NV,BCC", "-1.60944,-2.30259,-0.35667", "2.69741,3.39056,4.64333"),
        ("MEL,NV,BCC,age", "20,10,70,55", "10,20,70,60"),
        ("prob_MEL,prob_NV,prob_rest,MEL", ".2,.1,.7,1", ".1,.2,.7,0"),
    ],
)
def test_a_class_that_the_truth_lacks_is_kept_on_any_scale(predict, table):
    accuracy, found = predict(*table)
    assert accuracy == 0
    np.testing.assert_allclose(found.scores[1:3], [[0.2, 0.1, 0.7], [0.1, 0.2, 0.7]], atol=1e-4)


def test_a_column_that_may_be_a_class_stops(predict):
    with pytest.raises(ll.LesionlabError, match="rest may or may not"):
        predict("MEL,NV,rest", "-1,-2,3", "-2,-1,3")


@pytest.mark.parametrize(
    "table",
    [
        ("p_MEL", ".8", ".3"),
        ("NV", "20", "70"),
        ("probability", ".8", ".3"),
        ("logit", "1.3863", "-.8473"),
    ],
)
def test_one_column_scores_two_classes(predict, table):
    accuracy, found = predict(*table)
    assert accuracy == 1
    np.testing.assert_allclose(found.scores[1:3, found.classes.index("MEL")], [0.8, 0.3], atol=1e-4)


def test_the_probability_of_a_predicted_class_is_no_score(predict):
    with pytest.raises(ll.LesionlabError, match="a column of scores per class"):
        predict("prediction,probability", "MEL,.8", "NV,.7")


@pytest.mark.parametrize(
    "text",
    [
        'class,count\nMEL,"1,113"\nNV,"6,705"\nBCC,514',
        "class;count\nMEL;1 113\nNV;6 705\nBCC;514\nTotal;8 332",
        "MEL,1113\nNV,6705\nBCC,514",
        "MEL,NV,BCC\n1113,6705,514",
        "row,n,class,share,note\n1,1113,MEL,0.13,\n2,6705,NV,0.80,most\n3,514,BCC,0.06,",
    ],
)
def test_counts_of_classes(tmp_path, text):
    (tmp_path / "t.csv").write_text(text)
    found = read_shares(tmp_path / "t.csv", ["MEL", "NV", "BCC"])
    assert found == {"MEL": 1113, "NV": 6705, "BCC": 514}


def test_a_point_that_may_mark_thousands_stops(tmp_path):
    (tmp_path / "t.csv").write_text("class;count\nNV;6.705\nBCC;514")
    with pytest.raises(ll.LesionlabError, match="thousands or decimals"):
        read_shares(tmp_path / "t.csv", ["NV", "BCC"])


def test_a_tables_own_flags_are_kept(predict):
    flags = predict("p_MEL,flag", ".4,high", ".3,")[1].flags
    assert flags == ["high", "high", "not_assessed", "not_assessed"]
