import numpy as np
import pandas as pd
import pytest

from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.model.calibration import Calibration, Flag
from lesionlab.training.calibration import cross_fitted_scores, fit_calibration, flag_threshold
from lesionlab.training.holdout_scores import Holdout

RNG = np.random.default_rng(0)


def test_calibration_recovers_equal_prior_scores_from_skewed_data():
    labels = RNG.choice(3, 9000, p=[0.85, 0.1, 0.05])
    evidence = RNG.normal(np.eye(3)[labels] * 1.5)  # the true log likelihoods are 1.5 times this
    found = fit_calibration(4 * evidence + [3, 0, -1], labels, np.ones(9000))
    assert (
        np.abs(found(4 * evidence + [3, 0, -1]) - Calibration(1.5, [0, 0, 0])(evidence)).mean()
        < 0.02
    )


def test_a_class_without_images_keeps_its_bias():
    labels = np.arange(200) % 2
    assert (
        fit_calibration(
            RNG.normal(size=(200, 3)), labels, np.ones(200), Calibration(1, [0, 0, 0.7])
        ).bias[2]
        == 0.7
    )


def test_cross_fitting_hides_a_rows_own_group():
    raw, labels, groups = RNG.normal(size=(60, 2)), np.arange(60) % 2, np.arange(60) // 2
    changed = raw.copy()
    changed[1] = [30, -30]
    first, second = (
        cross_fitted_scores(fit_calibration, values, labels, np.ones(60), groups)
        for values in (raw, changed)
    )
    assert (first[0] == second[0]).all() and (first[2:] != second[2:]).any()


@pytest.mark.parametrize(
    ("limit", "flag"), [(0.375, "high"), (0.376, "below_threshold"), (None, "not_assessed")]
)
def test_a_score_at_the_threshold_is_flagged(limit, flag):
    scores = np.array([0.25, 0.625, 0.125])
    assert Flag(["MEL", "BCC"], 0.95, limit)(scores, ["MEL", "NV", "BCC"]) == flag


def threshold(scores, lesions=None, sources=None):
    count = len(scores)
    return flag_threshold(
        scores,
        np.arange(count) if lesions is None else lesions,
        np.zeros(count) if sources is None else sources,
        0.95,
    )


def test_nineteen_lesions_are_needed_however_many_images():
    assert threshold(np.arange(19.0)) == 0
    assert threshold(np.arange(36.0), lesions=np.arange(36) // 2) is None


def test_the_threshold_catches_new_lesions_at_the_target_rate():
    assert np.mean([1 - threshold(RNG.random(59)) for _ in range(400)]) == pytest.approx(
        0.95, abs=0.005
    )


def test_the_threshold_is_steadier_than_a_single_rank():
    draws = np.random.default_rng(1).normal(size=(1500, 199))
    assert np.std([threshold(d) for d in draws]) < np.sort(draws)[:, 9].std()


def test_a_small_hard_source_counts_as_much_as_a_large_easy_one():
    scores = np.r_[np.linspace(0.7, 1, 4000), np.linspace(0.1, 0.6, 400)]
    found = threshold(scores, sources=np.arange(4400) >= 4000)
    assert (scores[4000:] >= found).mean() == pytest.approx(0.90, abs=0.01)


def test_many_easy_carcinomas_do_not_hide_missed_melanomas():
    labels = ["BCC"] * 900 + ["melanoma"] * 100
    concern = np.r_[np.linspace(0.9, 1, 900), np.linspace(0, 1, 100)]
    table = pd.DataFrame({"path": list(map(str, range(1000))), "label": labels})
    data = Dataset(table.reindex(columns=COLUMNS, fill_value=""), leaky=True)
    holdout = Holdout(data, ["BCC", "melanoma", "NV"], Flag(["BCC", "melanoma"], 0.95, None))
    scores = np.column_stack([concern, 0 * concern, 1 - concern])
    threshold = holdout.threshold(np.ones(1000, bool), scores)
    assert (concern[900:] >= threshold).mean() == pytest.approx(0.9, abs=0.011)
