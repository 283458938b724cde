import numpy as np
import pytest
from studies import BLIND, mean_brightness, study
from tiny import TINY

import lesionlab as ll
from lesionlab.images.decode import read_image
from lesionlab.pipeline.runner import sample_of
from lesionlab.training.budget import Budget
from lesionlab.training.holdout import choose_folds


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return ll.load_dataset(study(tmp_path_factory.mktemp("study"), lesions=44))


def member(model, number):
    parts = {k.removeprefix(f"members/{number}/"): part for k, part in model.parts.items()}
    return ll.Model(model.manifest | {"members": 1}, model.parts | parts if number else model.parts)


def raw(model, path):
    return model.raw_scores(sample_of(read_image(path)))


def test_folds_give_a_small_study_a_flag_and_average_their_members(data, tmp_path):
    assert ll.train(data, BLIND).flag.threshold is None
    ll.train(data, BLIND, folds=3, inputs=["age"], out=tmp_path / "m.lesion")
    model, path = ll.load_model(tmp_path / "m.lesion"), data.table["path"][0]
    assert ll.analyze(path, model, input_check=False).flag != "not_assessed"
    assert model.manifest["holdout"]["images"] == len(data)
    assert model.manifest["combinations"][0]["holdout"]["balanced_accuracy"] > 0.85
    own = [raw(member(model, number), path) for number in range(3)]
    assert not np.allclose(own[1], own[2]) and np.allclose(raw(model, path), np.mean(own, axis=0))
    assert len(model.learned) == len(model.fingerprints)


def test_calibration_never_sees_scores_of_a_members_own_training_rows(data):
    by_heart = ll.make_recipe(mean_brightness, {"step": "classifier", "preset": "fine-knn"})
    model = ll.train(data, by_heart, folds=4)
    assert ll.evaluate(model, data, allow_overlap=True).macro_auc > 0.95
    assert model.manifest["holdout"]["macro_auc"] < 0.7


def test_folds_keep_groups_whole_and_never_hold_out_what_the_base_learned(data):
    learned = data.groups % 4 == 0
    folds = choose_folds(data, 3, 0, learned)
    assert set(folds[learned]) == {-1} and set(folds[~learned]) == {0, 1, 2}
    assert len(set(zip(data.groups, folds, strict=True))) == len(set(data.groups))
    for count in (1, 21):
        with pytest.raises(ll.LesionlabError, match="--folds must lie between 2 and 20"):
            ll.train(data, BLIND, folds=count)


def test_members_share_the_time_limit():
    whole = Budget(100, None)
    whole.started -= 40
    share = whole.share(4, to_come=2)
    assert (share.seconds, share.left()) == (25, pytest.approx(20, abs=0.5))


def test_an_ensemble_of_networks_outlines_and_can_be_fine_tuned(halves, tmp_path):
    pytest.importorskip("timm")
    options = TINY | {"network.consistency": 1}
    model = ll.train(halves[0], epochs=1, options=options, folds=2, out=tmp_path / "m.lesion")
    result = ll.analyze(halves[1].table["path"][0], tmp_path / "m.lesion", input_check=False)
    assert result.mask.shape == (96, 128) and result.heatmap() is not None
    assert not (tmp_path / "m.lesion.checkpoint").exists()
    with pytest.raises(ll.LesionlabError, match="ensemble"):
        ll.export(tmp_path / "m.onnx", model)
    new = halves[1].subset(np.ones(len(halves[1]), bool))
    new.table["split"] = ""
    assert ll.train(new, from_model=model, epochs=1).member_count == 1
