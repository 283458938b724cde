"""`analyze --table`: inputs for each image, and one answer for each lesion."""

import shutil

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from studies import BLIND, study

import lesionlab as ll
from lesionlab.inference.lesions import MILK10K_CLASSES


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = study(tmp_path_factory.mktemp("study"), lesions=44)
    ll.train(folder, BLIND, inputs=["age", "sex"], folds=2, out=folder / "m.lesion")
    return folder


@pytest.fixture
def visit(trained, tmp_path):
    (folder := tmp_path / "new").mkdir()
    for number in range(5):
        shutil.copy(trained / f"{number}.png", folder / f"{'abcde'[number]}.png")
    Image.new("RGB", (64, 48)).save(folder / "black.png")
    (tmp_path / "cases.csv").write_text(
        "Our clinic\n\nImage;Patient;Lesion ID;AGE\nA.PNG;p1;=1+1;80\nb;p1;=1+1;80\n"
        "c;p2;=1+1;20\nblack;p2;=1+1;20\nd;p3;7;999\ngone;p4;8;50\n"
    )
    return ["analyze", folder, "--model", trained / "m.lesion", "--table", tmp_path / "cases.csv"]


def test_each_lesion_gets_one_answer_and_what_is_unusable_is_named(visit, tmp_path, cli):
    status, text, messages = cli(*visit, "--out", tmp_path / "out", "--isic-submission")
    assert status == 0 and "p1 =1+1" in text
    for words in ("no column sex", "age '999' is treated as missing", "no row for 1 images"):
        assert words in messages
    lesions = pd.read_csv(tmp_path / "out/lesions.csv", keep_default_na=False)
    assert lesions["lesion_id"].tolist()[:3] == ["'=1+1", "'=1+1", "7"]
    assert lesions["photos"].tolist() == [2, 1, 1, 1]
    assert lesions["prediction"].tolist()[:2] == ["MEL", "NV"] and lesions["flag"][0] == "high"
    assert lesions["reason"][1] == "1 of its 2 photos could not be judged"
    images = pd.read_csv(tmp_path / "out/results.csv")
    odds = images["p_MEL"] / images["p_NV"]
    assert lesions["p_MEL"][0] / lesions["p_NV"][0] == pytest.approx(np.sqrt(odds[0] * odds[1]))
    assert lesions["p_MEL"][1] == pytest.approx(images["p_MEL"][3])
    submission = pd.read_csv(tmp_path / "out/milk10k_submission.csv")
    assert list(submission) == ["lesion_id", *MILK10K_CLASSES]
    assert ((submission[list(MILK10K_CLASSES)] > 0.5).sum(axis=1) == 1).all()


def test_an_edited_table_is_followed_and_a_run_without_one_leaves_no_stale_lesions(
    visit, tmp_path, cli
):
    command, table = (*visit, "--out", tmp_path / "out"), tmp_path / "cases.csv"
    cli(*command)
    table.write_text(table.read_text().replace(";80", ";20"))
    assert "4 of the images are already done" in cli(*command)[2]
    assert pd.read_csv(tmp_path / "out/lesions.csv")["prediction"][0] == "NV"
    cli(*visit[:4], "--out", tmp_path / "out")
    assert not (tmp_path / "out/lesions.csv").exists()


def test_a_lesion_without_a_usable_photo_is_not_assessed(visit):
    frame = pd.DataFrame({"image": ["black.png"], "lesion_id": ["x"], "age": [20]})
    (row,) = ll.analyze([visit[1] / "black.png"], visit[3], table=frame).lesions
    assert (row["status"], row["flag"]) == ("unsuitable", "not_assessed") and "p_MEL" not in row


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("image,age\na,1\na,2\n", "rows 2, 3, differ"),
        ("image,age\nzzz,1\n", "No row of"),
        ("", "is empty"),
        ("one,two,age\na,b,1\n", "lesionlab.toml"),
    ],
)
def test_a_bad_table_is_named(visit, tmp_path, cli, content, message):
    (tmp_path / "cases.csv").write_text(content)
    status, _, messages = cli(*visit)
    assert status == 2 and message in messages and "cases.csv" in messages


def test_doubt_shows_in_the_terminal_table_and_report(visit, tmp_path, cli):
    text = cli(*visit[:4], "--out", tmp_path / "out")[1]
    assert "cannot rule out" in text and "Unsure" in (tmp_path / "out/report.html").read_text()
    row = pd.read_csv(tmp_path / "out/results.csv").iloc[0]
    assert row["possible"] in ("MEL|NV", "NV|MEL") and row["possible"].startswith(row["prediction"])
