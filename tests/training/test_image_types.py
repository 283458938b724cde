"""A tiny network on a drawn clinic whose ordinary photos are darker and have a grain."""

import os
import signal

import numpy as np
import pytest
from draw import draw_clinic, draw_lesion
from PIL import Image
from tiny import TINY

import lesionlab as ll
from lesionlab.pipeline.sample import Sample

pytest.importorskip("torch", reason="needs the train extra")

OPTIONS = TINY | {"network.pooling": "lesion"}


def as_photo(image):
    grain = np.indices(image.shape[:2]).sum(axis=0)[..., None] // 4 % 2
    return (image * (0.65 + 0.2 * grain)).astype(np.uint8)


def chequered(seed):
    colours = np.random.default_rng(seed).integers(256, size=(6, 8, 3), dtype=np.uint8)
    return colours.repeat(16, axis=0).repeat(16, axis=1)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    draw_clinic(folder := tmp_path_factory.mktemp("mixed"), count=180, size=(96, 128))
    table = ll.load_dataset(folder).table
    photos = np.random.default_rng(0).random(len(table)) < 0.5
    for path in table["path"][photos]:
        Image.fromarray(as_photo(ll.read_image(path).image)).save(path)
    return ll.Dataset(table.assign(image_type=np.where(photos, "Clinical", "dermoscopy")))


@pytest.fixture(scope="module")
def model(mixed, tmp_path_factory):
    folder = tmp_path_factory.mktemp("refused")
    for seed in range(30):
        Image.fromarray(chequered(seed)).save(folder / f"{seed}.png")
    refuse = {"is chequered": folder}
    return ll.train(mixed, epochs=8, options=OPTIONS, target_sensitivity=0.6, refuse=refuse)


def types_found(model):
    images = [draw_lesion(seed, size=(96, 128))[0] for seed in range(900, 910)]
    results = [
        [ll.analyze(change(image), model, input_check=False) for image in images]
        for change in (np.copy, as_photo)
    ]
    assert all(("less reliable" in r.reason) == (r.image_type == "clinical") for r in results[1])
    return [[result.image_type for result in row].count("clinical") for row in results]


def test_photos_are_told_from_dermoscopy_and_said_to_be_less_reliable(model):
    among_dermoscopy, among_photos = types_found(model)
    assert among_dermoscopy <= 1 and among_photos >= 9


def test_each_type_has_its_own_calibration_and_threshold(model):
    image = as_photo(draw_lesion(900, size=(96, 128))[0])
    raw = model.raw_scores(Sample(image, image.shape[:2]))
    points = model.manifest["image_types"]
    own = points["clinical"]["calibration"]
    odds = np.exp(own["scale"] * raw.astype(float) + own["bias"])
    concern = odds[model.classes.index("melanoma")] / odds.sum()
    assert own != points["dermoscopic"]["calibration"]
    for threshold, flag in ((concern * 0.999, "high"), (concern * 1.001, "below_threshold")):
        changed = points | {"clinical": points["clinical"] | {"threshold": threshold}}
        moved = ll.Model(model.manifest | {"image_types": changed}, model.parts)
        assert ll.analyze(image, moved, input_check=False).flag == flag


def test_fine_tuning_inherits_the_rules_and_sets_no_flag_for_a_type_it_lacks(model, clinic):
    tuned = ll.train(clinic, from_model=model, epochs=2, target_sensitivity=0.6)
    reasons = [ll.analyze(chequered(seed), tuned).reason for seed in range(50, 60)]
    assert reasons.count("is chequered") >= 9 and types_found(tuned)[1] >= 8
    assert tuned.manifest["image_types"]["clinical"]["threshold"] is None


def test_a_chain_of_runs_keeps_one_holdout(model, mixed):
    again = ll.train(mixed, from_model=model, epochs=1, seed=7)
    assert np.array_equal(again.learned, model.learned)


def test_the_evidence_averages_to_the_scores(model):
    image = draw_lesion(900, size=(96, 128))[0]
    raw = model.raw_scores(sample := Sample(image, image.shape[:2]))
    assert sample.evidence.mean(axis=(1, 2)) == pytest.approx(raw, abs=1e-3)


def test_a_set_of_classes_teaches_what_it_knows(halves):
    table = halves[0].table
    vague = (table["label"] != "melanoma") & (np.arange(len(table)) % 2 == 0)
    data = ll.Dataset(table.assign(label=table["label"].mask(vague, "naevus|angioma")))
    model = ll.train(data, epochs=20, options=TINY)
    assert model.classes == ["angioma", "melanoma", "naevus"]
    tested = halves[1].table
    coarse = tested["label"].mask((tested["label"] != "melanoma") & (tested.index > 3), "benign")
    found = ll.evaluate(model, ll.Dataset(tested.assign(label=coarse)))
    assert found.cancer_auc > 0.9
    assert sum(row["images"] for row in found.per_class.values()) == (coarse != "benign").sum()


def test_the_loss_of_a_set_is_that_of_its_summed_score():
    import torch

    from lesionlab.training.networks.tasks import Task

    batch = {"allowed": torch.tensor([[True, True, False]]), "log_priors": torch.zeros(3)}
    loss = Task.class_loss(None, torch.tensor([[0.1, 0.3, 0.6]]).log(), batch)
    assert float(loss) == pytest.approx(-np.log(0.4))


def test_a_timed_run_resumes(halves, tmp_path):
    shares = []

    def interrupt(phase, done, _):
        if phase.startswith("Training") and not shares:
            shares.append(done)
            os.kill(os.getpid(), signal.SIGINT)

    run = {"time_limit": "1h", "options": TINY, "out": tmp_path / "m.lesion", "progress": interrupt}
    ll.train(halves[0], **run)
    first = shares.pop()
    resumed = ll.train(halves[0], **run)
    before = ll.model_card(tmp_path / "m.lesion")["training"]["steps"][0]["epochs"]
    assert shares[0] > first and resumed.manifest["training"]["steps"][0]["epochs"] > 1.5 * before


def test_a_recipe_that_needs_outlines_stops_without_masks(halves, tmp_path):
    steps = ["network", "keep-lesion", "color-texture", "classifier"]
    (tmp_path / "r.toml").write_text("".join(f'[[steps]]\nstep = "{s}"\n' for s in steps))
    with pytest.raises(ll.LesionlabError, match="keep-lesion needs an outline"):
        ll.train(ll.Dataset(halves[0].table.assign(mask="")), tmp_path / "r.toml", options=TINY)
