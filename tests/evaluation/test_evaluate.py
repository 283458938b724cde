import json
import shutil

import numpy as np
import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll
from lesionlab.training import prepared


def test_files_and_figures(svm_file, halves, tmp_path):
    found = ll.evaluate(svm_file, halves[1], out=tmp_path, by=["site"])
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["balanced_accuracy"] == found.balanced_accuracy > 0.9
    assert sum(row["images"] for row in metrics["by"]["site"].values()) == len(halves[1])
    again = ll.evaluate(None, halves[1], predictions=tmp_path / "predictions.csv")
    assert (again.balanced_accuracy, again.macro_auc) == (found.balanced_accuracy, found.macro_auc)
    with pytest.raises(ll.LesionlabError, match="is an input"):
        ll.evaluate(None, halves[1], predictions=tmp_path / "predictions.csv", out=tmp_path)


def test_training_never_reads_test_rows_nor_fits_on_the_holdout(halves, monkeypatch):
    read, original = [], prepared.read_image
    monkeypatch.setattr(
        prepared, "read_image", lambda path, size: read.append(path) or original(path, size)
    )
    table = pd.concat([half.table for half in halves], ignore_index=True)
    model = ll.train(ll.Dataset(table), "fine-knn", options={"classifier.balance": "none"})
    assert set(read) == set(halves[0].table["path"])
    assert (
        len(model.parts["steps/5/vectors"]) == len(halves[0]) - model.manifest["holdout"]["images"]
    )


def test_overlap_stops_even_a_resized_copy_and_extends_through_groups(svm_file, halves, tmp_path):
    Image.open(halves[0].table["path"][0]).resize((200, 150)).save(
        tmp_path / "copy.jpg", quality=80
    )
    table = halves[1].table.copy()
    table.loc[0, "path"] = str(tmp_path / "copy.jpg")
    with pytest.raises(ll.LesionlabError, match=r"^2 of these images"):
        ll.evaluate(svm_file, ll.Dataset(table))
    assert "OVERLAP" in repr(ll.evaluate(svm_file, ll.Dataset(table), allow_overlap=True))


def test_a_forgotten_split_stops_before_any_scoring_and_counts_every_image(
    svm_file, clinic, halves, monkeypatch
):
    monkeypatch.setattr("lesionlab.evaluation.models._GLANCE", 6)
    model = ll.load_model(svm_file)
    assert ll.evaluate(model, ll.Dataset(pd.concat([halves[1].table] * 4))).balanced_accuracy > 0.9
    monkeypatch.setattr(model, "raw_scores", lambda _: pytest.fail("it scored an image"))
    with pytest.raises(ll.LesionlabError, match=f"^{len(halves[0])} of these images"):
        ll.evaluate(model, clinic)


def test_refused_images_are_scored_and_unreadable_ones_counted(svm_file, halves, tmp_path):
    Image.new("RGB", (64, 64)).save(tmp_path / "black.png")
    table = halves[1].table.assign(mask="")
    table.loc[:1, "path"] = [str(tmp_path / "black.png"), str(tmp_path / "gone.png")]
    found = ll.evaluate(svm_file, ll.Dataset(table))
    assert np.sum(found.confusion_matrix) == len(table) - 1
    assert (found.unreadable, found.refusals["by_class"][table["label"][0]]["refused"]) == (1, 1)


def test_an_unknown_label_shows_how_to_map_it(halves):
    with pytest.raises(ll.LesionlabError, match="--map 'AK=CLASS'"):
        ll.evaluate(None, ll.Dataset(halves[1].table.assign(label="AK")))


@pytest.fixture
def table(clinic, tmp_path):
    def write(change=lambda rows: rows, **options):
        truth = pd.read_csv(clinic / "labels.csv")
        scores = pd.get_dummies(truth["diagnosis"]) * 0.7 + 0.1
        change(scores.assign(image=truth["image"].str.removesuffix(".jpg"))).to_csv(
            tmp_path / "p.csv", index=False, **options
        )
        return tmp_path / "p.csv"

    return write


def test_a_spreadsheets_predictions(clinic, table):
    assert (
        ll.evaluate(
            None,
            clinic,
            predictions=table(lambda t: t.rename(columns=str.upper)[::-1], sep=";", decimal=","),
        ).balanced_accuracy
        == 1
    )


def test_a_class_that_the_truth_lacks_competes_but_another_number_does_not(clinic, table):
    absent = table(lambda t: t.replace({0.1: 0.05, 0.7 + 0.1: 0.3}).assign(wart=0.6))
    assert ll.evaluate(None, clinic, predictions=absent).balanced_accuracy == 0
    assert (
        ll.evaluate(
            None, clinic, predictions=table(lambda t: t.assign(confidence=0.9))
        ).balanced_accuracy
        == 1
    )


def test_predictions_need_no_images(clinic, table, tmp_path):
    shutil.copy(clinic / "labels.csv", tmp_path)
    found = ll.evaluate(None, tmp_path / "labels.csv", predictions=table(), out=tmp_path / "out")
    assert (found.images, found.groups) == (72, 36)


def test_our_own_masks_never_count_as_truth(photos):
    ll.analyze(photos, out=photos / "results", stages=True, input_check=False)
    assert list(ll.load_dataset(photos).table["mask"]) == [""] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda t: t[1:], "no row for 1 images"),
        (lambda t: pd.concat([t, t[:1]]), "same image"),
        (lambda t: t.assign(naevus=t["naevus"].shift()), "row 2"),
    ],
)
def test_missing_predictions_are_never_dropped(clinic, table, change, message):
    with pytest.raises(ll.LesionlabError, match=message):
        ll.evaluate(None, clinic, predictions=table(change))


def test_a_folder_of_masks(clinic, tmp_path):
    shutil.copytree(clinic / "masks", tmp_path / "masks")
    Image.new("L", (128, 96)).save(tmp_path / "masks/synthetic_000_segmentation.png")
    assert ll.evaluate(
        None, clinic, predicted_masks=tmp_path, out=tmp_path / "out"
    ).jaccard == pytest.approx(71 / 72)
    (tmp_path / "masks/synthetic_000_segmentation.png").unlink()
    with pytest.raises(ll.LesionlabError, match="no mask for 1 images"):
        ll.evaluate(None, clinic, predicted_masks=tmp_path)


def test_calibrate_changes_only_the_operating_point(svm_file, halves):
    local = ll.Dataset(halves[1].table.assign(split=""))
    base, model = (
        ll.load_model(svm_file),
        ll.calibrate(local, svm_file, concerning=["melanoma"], target_sensitivity=0.8),
    )
    assert base.flag.threshold is None and model.flag.threshold > 0
    assert all(
        (model.parts[name] == part).all()
        for name, part in base.parts.items()
        if name != "fingerprints"
    )
    with pytest.raises(ll.LesionlabError, match="calibrate on others"):
        ll.calibrate(halves[0], svm_file)
    with pytest.raises(ll.LesionlabError, match="trained"):
        ll.evaluate(model, halves[1])


def test_random_labels_score_at_chance_unless_lesions_leak(tmp_path):
    rows = ["image,label,lesion_id"]
    for lesion in range(60):
        image = draw_lesion(lesion, size=(64, 64))[0]
        for view in range(3):
            Image.fromarray(np.roll(image, 2 * view, axis=0)).save(
                tmp_path / f"{lesion}_{view}.png"
            )
            rows.append(f"{lesion}_{view},{'ab'[lesion % 2]},{lesion}")
    (tmp_path / "labels.csv").write_text("\n".join(rows))
    honest, leaky = (
        ll.compare(
            ll.load_dataset(tmp_path, group_column=column),
            ["fine-knn"],
            folds=3,
            options={"resize.size": [64, 64]},
        )
        for column in (None, "none")
    )
    low, high = honest.rows[0]["intervals"]["balanced_accuracy"]
    assert low < 0.5 < high and "LEAKY" not in repr(honest)
    assert leaky.rows[0]["intervals"]["balanced_accuracy"][0] > 0.6 and "LEAKY" in repr(leaky)
