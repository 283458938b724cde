import numpy as np
import pytest

from lesionlab.training import augmentation
from lesionlab.training.sampling import log_priors, sampling_weights


def test_a_lesion_weighs_the_same_however_often_it_was_photographed():
    weights = sampling_weights(np.zeros(3), np.zeros(3), np.array([0, 0, 1]), 0.5)
    assert weights.tolist() == [0.25, 0.25, 0.5]


def test_a_rare_class_is_lifted_by_the_root_of_its_smoothed_count():
    weights = sampling_weights(np.arange(85) < 5, np.zeros(85), np.arange(85), 0.5)
    assert weights[0] / weights[-1] == pytest.approx(((80 + 20) / (5 + 20)) ** 0.5)


def test_a_set_is_shared_out_among_its_classes_as_they_occur():
    allowed = np.array([[1, 0, 0], [0, 1, 0], [0, 0, 1], [0, 0, 1], [0, 1, 1]], bool)
    shares = np.exp(log_priors(allowed, np.full(5, 0.2)))
    assert shares == pytest.approx(np.array([1, 1 + 1 / 3, 2 + 2 / 3]) / 5)


@pytest.mark.parametrize("seed", range(12))
def test_image_and_mask_stay_aligned(seed, monkeypatch):
    for name in ("_recolour", "_degrade", "in_round_field"):
        monkeypatch.setattr(augmentation, name, lambda image, *_: image)
    monkeypatch.setattr(augmentation, "_draw_clutter", lambda *_: None)
    mask = np.zeros((90, 120), bool)
    mask[30:55, 35:85] = mask[30:70, 35:50] = True
    image, rng = np.dstack([mask * np.uint8(255)] * 3), np.random.default_rng(seed)
    pairs = [f(image, mask, (64, 96), rng) for f in (augmentation.augment, augmentation.turn)]
    for changed, target in [*pairs, augmentation.side_by_side(pairs, rng)]:
        drawn, outlined = changed[..., 0] > 127, target > 127
        assert (drawn & outlined).sum() / (drawn | outlined).sum() > 0.9
