import os

import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll
from lesionlab.evaluation.study.methods import methods_text
from lesionlab.pipeline.steps.features import ColorTexture


def test_recipes_grids_models_and_tables_on_one_split(halves, svm_file, tmp_path, monkeypatch):
    data = ll.Dataset(pd.concat([half.table for half in halves], ignore_index=True))
    pd.DataFrame(
        {"image": data.table["path"], "angioma": 0.5, "melanoma": 0.3, "naevus": 0.2}
    ).to_csv(tmp_path / "guess.csv")
    calls, original = [], ColorTexture.apply
    monkeypatch.setattr(
        ColorTexture, "apply", lambda self, sample: calls.append(1) or original(self, sample)
    )
    methods = ["color-texture-svm", svm_file, tmp_path / "guess.csv", "bundled"]
    run = {
        "options": {"classifier.preset": ["fine-knn", "coarse-tree", "linear-svm"]},
        "out": tmp_path / "out",
    }
    found = ll.compare(data, methods, **run)
    assert len(found.rows) == 5 and list(found.failures) == ["bundled"]
    last = found.rows[-1]
    assert (
        last["balanced_accuracy"] == pytest.approx(1 / 3) and last["intervals"]["difference"][1] < 0
    )
    assert len(calls) < 3 * len(data), "three presets should share one pass over the images"
    assert (
        len(list((tmp_path / "out/models").glob("*.lesion"))) == 3
        and len(pd.read_csv(tmp_path / "out/comparison.csv")) == 6
    )
    calls.clear()
    assert (
        ll.compare(data, methods[:1], **run).rows[0]["balanced_accuracy"]
        == found.rows[0]["balanced_accuracy"]
    )
    assert not calls, "a second run should resume"


def test_folds_score_every_row_once_and_leave_test_rows_alone(halves):
    data = ll.Dataset(pd.concat([half.table for half in halves], ignore_index=True))
    found = ll.compare(data, ["naive-bayes"], folds=3)
    assert list(found.evaluations["naive-bayes"].predictions["image"]) == list(
        halves[0].table["path"]
    )
    assert found.rows[0]["fold_mean_one_against_rest_accuracy"] > 0.9


def test_a_users_recipe_mixes_steps(halves, tmp_path):
    (tmp_path / "pixels.txt").write_text("160 170 220 1\n200 90 30 2\n")
    steps = ["resize", "otsu", "skin", "keep-lesion", "color-texture", "classifier"]
    (tmp_path / "mine.toml").write_text("".join(f'[[steps]]\nstep = "{name}"\n' for name in steps))
    model = ll.train(
        halves[0], tmp_path / "mine.toml", options={"skin.pixels": str(tmp_path / "pixels.txt")}
    )
    found = ll.evaluate(model, halves[1])
    assert (
        found.balanced_accuracy > 0.9
        and found.jaccard > 0.7
        and "pixels.txt" not in str(model.manifest)
    )


def test_replaced_images_are_scored_again_and_outlines_are_reported(tmp_path):
    (folder := tmp_path / "d").mkdir()

    def draw(kinds):
        for n in range(40):
            image, mask = draw_lesion(n, kinds[n % 2], (60, 80))
            Image.fromarray(image).save(folder / f"{n}.bmp")
            os.utime(folder / f"{n}.bmp", (0, 0))
            Image.fromarray(mask).save(folder / f"{n}_mask.png")

    rows = [f"{n},{'ab'[n % 2]},P{n},{'test' if n < 16 else 'train'}" for n in range(40)]
    (folder / "t.csv").write_text("\n".join(["image,label,patient,split", *rows]))
    steps = ["otsu", "keep-lesion", "color-texture", "classifier"]
    (tmp_path / "r.toml").write_text("".join(f'[[steps]]\nstep = "{name}"\n' for name in steps))
    found = []
    for kinds in (("naevus", "angioma"), ("naevus", "naevus")):
        draw(kinds)
        found.append(ll.compare(folder, [tmp_path / "r.toml"], out=tmp_path / "out"))
    assert found[0].rows[0]["balanced_accuracy"] == 1 > found[1].rows[0]["balanced_accuracy"]
    assert found[0].rows[0]["jaccard"] > 0.7 and "Jaccard" in repr(found[0])


def test_sets_of_classes_in_a_comparison(halves):
    table = pd.concat([half.table for half in halves], ignore_index=True)
    table.loc[table.index[table["label"] != "melanoma"][::6], "label"] = "naevus|angioma"
    (found,) = ll.compare(ll.Dataset(table), ["naive-bayes"]).evaluations.values()
    assert found.classes == ["angioma", "melanoma", "naevus"] and found.balanced_accuracy > 0.9


@pytest.mark.parametrize("command", [ll.audit, lambda d, out: ll.compare(d, ["fine-knn"], out=out)])
def test_a_users_own_report_is_not_replaced(clinic, tmp_path, command):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ll.LesionlabError, match="would be overwritten"):
        command(clinic, out=tmp_path)
    assert (tmp_path / "report.html").read_text() == "mine"


def test_inputs_are_compared_with_the_same_model_without_them(halves, tmp_path):
    table = pd.concat([half.table for half in halves], ignore_index=True)
    # Only the age tells these classes apart.
    old = table["patient"].str[-1].isin(["0", "1", "2", "3", "4"])
    table["label"] = old.map({True: "melanoma", False: "naevus"})
    table["age"] = old.map({True: "70", False: "30"}).mask(table.index == len(table) - 1, "999")
    data, alone = ll.Dataset(table), "naive-bayes (images alone)"
    found = ll.compare(data, ["naive-bayes"], inputs="age", baseline=alone, out=tmp_path)
    assert [row["method"] for row in found.rows] == ["naive-bayes", alone]
    assert found.rows[0]["against_baseline"]["cancer_auc"]["difference"] > 0.15
    assert "'999' is treated as missing" in repr(found)
    model = tmp_path / "models/naive-bayes.lesion"
    for inputs, row in zip((None, "none"), found.rows, strict=True):
        again = ll.evaluate(model, data, inputs=inputs)
        assert again.macro_auc == pytest.approx(row["macro_auc"])
        assert ("was given age." in methods_text(again.metrics, again._run, data)) == (not inputs)
    sets = again.predictions["possible"].str.split("|")
    held = [
        label in classes for label, classes in zip(again.predictions["label"], sets, strict=True)
    ]
    assert again.possible["coverage"] == pytest.approx(sum(held) / len(held))
    assert again.possible["mean_size"] == pytest.approx(sets.map(len).mean())
