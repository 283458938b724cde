"""The second look, with worked examples and with tiny untrained networks."""

import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lesionlab as ll
from lesionlab.pipeline.sample import Sample
from lesionlab.pipeline.steps.close_up import CloseUp, square_around

SKIN = np.full((300, 400, 3), (200, 150, 130), np.uint8)
TINY = """encoder = "test_efficientnet"
pretrained = false
batch_size = 8
learning_rate = 0.005
"""
RECIPE = f"""[[steps]]
step = "network"
size = [64, 96]
{TINY}
[[steps]]
step = "close-up"
size = [64, 64]
most_epochs = 15
{TINY}"""


def outlined(rows, columns, image=SKIN):
    mask = np.full((30, 40), -8, np.float32)
    mask[rows, columns] = 8
    return Sample(image, (300, 400), mask=mask)


@given(st.integers(0, 89), st.integers(0, 119), st.integers(1, 90), st.integers(1, 120))
def test_the_window_holds_the_box_and_stays_in_the_field(top, left, height, width):
    corner = np.array([top + 10, left + 20])
    sides = np.minimum([height, width], [100, 140] - corner)
    window = square_around(corner, sides, np.s_[10:100, 20:140])
    start, stop = np.array([(span.start, span.stop) for span in window]).T
    assert (start >= [10, 20]).all() and (start <= corner).all()
    assert (corner + sides <= stop).all() and (stop <= [100, 140]).all()


def test_the_window_follows_the_largest_region():
    sample = outlined(np.s_[10:20], np.s_[20:40])
    sample.mask[:2, :2] = 8
    assert CloseUp().window(sample) == np.s_[30:270, 160:400]


@pytest.mark.parametrize("mask", [None, np.full((30, 40), -1.0)])
def test_without_an_outline_it_sees_all_but_the_surround(mask):
    image = np.pad(SKIN, ((0, 0), (40, 0), (0, 0)))
    assert np.array_equal(image[CloseUp().window(Sample(image, (300, 440), mask=mask))], SKIN)


def test_scores_and_maps_are_averaged_and_evidence_still_sums_to_the_score():
    sample = outlined(np.s_[10:20], np.s_[20:40])
    sample.scores, sample.evidence = np.float32([2]), np.full((1, 3, 4), 2, np.float32)
    inside = np.zeros((1, 10, 10), np.float32)
    inside[:, 1:9, 4:] = 6
    close = {"scores": np.float32([6]), "evidence": inside, "mask": np.full((30, 40), 4.0)}
    CloseUp().record(close, sample, CloseUp().window(sample))
    assert sample.scores == 4 and sample.evidence.mean() == pytest.approx(4)
    assert (sample.mask.min(), sample.mask.max()) == (-2, 6)


@pytest.fixture(scope="module")
def recipe(tmp_path_factory):
    pytest.importorskip("torch", reason="needs the train extra")
    (path := tmp_path_factory.mktemp("recipe") / "two.toml").write_text(RECIPE)
    return path


@pytest.fixture(scope="module")
def model(recipe, halves):
    return ll.train(halves[0], recipe, epochs=20)


def test_both_networks_learn_and_the_second_stops_at_its_own_limit(model, halves, sample):
    first, second = (step["epochs"] for step in model.manifest["training"]["steps"])
    assert second / first == pytest.approx(15 / 20, abs=0.01)
    found = ll.evaluate(model, halves[1])
    assert found.balanced_accuracy > 0.8 and found.jaccard > 0.7
    assert ll.analyze(sample, model, stages=True).stages["close-up input"].shape == (64, 64, 3)


def test_fine_tuning_keeps_only_the_first_network(model, halves):
    data = ll.Dataset(halves[1].table.assign(split=""))
    tuned = ll.train(data, from_model=model, epochs=1, device="cpu")
    assert [step.name for step in tuned.recipe.steps] == ["network"]


@pytest.mark.skipif(sys.platform != "linux", reason="workers are forked on Linux alone")
def test_forked_workers_can_outline_the_rows_without_masks(recipe, halves, monkeypatch):
    from lesionlab.training.networks import feeding, loop

    table = halves[0].table
    data = ll.Dataset(table.assign(mask=table["mask"].where(np.arange(len(table)) % 2 == 0, "")))
    threaded = ll.train(data, recipe, epochs=2, device="cpu")
    monkeypatch.setattr(
        loop, "feed", lambda task, orders, _: feeding.forked_batches(task, orders, pinned=False)
    )
    assert ll.train(data, recipe, epochs=2, device="cpu").digest == threaded.digest


def test_it_learns_without_masks(recipe, halves):
    found = ll.train(ll.Dataset(halves[0].table.assign(mask="")), recipe, epochs=12)
    assert "mask" not in found.recipe.provides() and ll.evaluate(found, halves[1]).macro_auc > 0.9


def test_it_learns_on_whole_frames_after_a_network_that_draws_no_outline(recipe, halves):
    step = ll.train(halves[0], recipe, epochs=1, options={"network.outline": False}).recipe.steps[1]
    assert SKIN[step.window(outlined(np.s_[10:20], np.s_[20:30]))].shape == SKIN.shape


def test_it_needs_a_network_before_it(halves, tmp_path):
    (path := tmp_path / "alone.toml").write_text('[[steps]]\nstep = "close-up"')
    with pytest.raises(ll.LesionlabError, match="a network step directly before"):
        ll.train(halves[0], path)
