"""`version_1` holds tiny models that release a2bf451 trained on drawn images, and its scores."""

import json
from pathlib import Path

import pytest

import lesionlab as ll
from lesionlab.pipeline.recipe_files import load_recipe

STORED = Path(__file__).with_name("version_1")
SCORES = json.loads((STORED / "scores.json").read_text())


@pytest.mark.parametrize("name", SCORES)
def test_a_version_1_model_scores_as_it_did_also_once_saved_again(name, sample, tmp_path):
    ll.load_model(STORED / f"{name}.lesion").save(tmp_path / "again.lesion")
    for path in (STORED / f"{name}.lesion", tmp_path / "again.lesion"):
        result = ll.analyze(sample, path, input_check=False)
        assert result.scores == pytest.approx(SCORES[name], abs=1e-4) and result.image_type == ""
        assert ll.model_card(path)["format_version"] == 3


def test_a_version_1_recipe_with_early_heads_opens():
    steps = load_recipe(STORED / "two-networks.toml").steps
    assert [(step.name, step.size) for step in steps] == [
        ("network", (64, 96)),
        ("close-up", (64, 64)),
    ]


def test_a_version_1_model_can_be_fine_tuned(halves):
    pytest.importorskip("torch", reason="needs the train extra")
    data = ll.Dataset(halves[0].table.assign(split=""))
    tuned = ll.train(data, from_model=STORED / "two-networks.lesion", epochs=1)
    assert [step.name for step in tuned.recipe.steps] == ["network"]


@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_sweep_keeps_its_outline_and_a_new_one_is_not_migrated(version, sample, tmp_path):
    model = ll.load_model(path := STORED / "neutrosophic-cnn.lesion")
    sweep = model.manifest["recipe"]["steps"][-1]
    if version == 2:
        del sweep["theta"]
        earlier = model.manifest | {"format_version": 2}
        ll.Model(earlier, model.parts).save(path := tmp_path / "earlier.lesion")
    assert ll.segment(sample, model=path).mask.sum() == pytest.approx(60_420, rel=0.002)
    sweep["theta"] = load_recipe("neutrosophic-cnn").steps[-1].theta
    model.save(path := tmp_path / "new.lesion")
    result = ll.analyze(sample, path, input_check=False, stages=True)
    assert result.mask.sum() < 57_000
    assert {"truth", "indeterminacy", "falsity"} <= result.stages.keys()
