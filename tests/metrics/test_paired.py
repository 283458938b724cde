import numpy as np
import pytest
from MLstatkit import Delong_test
from scipy import stats
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

from lesionlab.metrics.paired import (
    auc_terms,
    holm,
    macro_auc_terms,
    paired_difference,
    share_terms,
)


@pytest.mark.parametrize("digits", [1, 9])
def test_single_images_give_delongs_test(digits):
    rng = np.random.default_rng(digits)
    cancer, shared = rng.random(400) < 0.3, rng.normal(size=400)
    first, second = (
        (gap * cancer + shared + rng.normal(size=400)).round(digits) for gap in (1, 1.3)
    )
    z, p = Delong_test(cancer, first, second, return_ci=False, return_auc=False)
    found = paired_difference(auc_terms(cancer, second), auc_terms(cancer, first), np.arange(400))
    gap = roc_auc_score(cancer, second) - roc_auc_score(cancer, first)
    assert found["difference"] == pytest.approx(gap)
    # Student's t on some 200 degrees of freedom, where DeLong takes the normal distribution.
    assert 1.96 < (found["interval"][1] - gap) / (gap / z) < 1.98
    assert p < found["p"] < p + 0.002


def test_the_terms_add_up_to_scikit_learns_figures():
    rng = np.random.default_rng(0)
    truth, scores = rng.integers(3, size=90), rng.dirichlet(np.ones(3), 90)
    auc = roc_auc_score(truth, scores, multi_class="ovr")
    assert macro_auc_terms(truth, scores).value == pytest.approx(auc)
    balanced = balanced_accuracy_score(truth, scores.argmax(axis=1))
    assert share_terms(scores.argmax(axis=1) == truth, truth).value == pytest.approx(balanced)


def test_one_stratum_is_the_paired_t_test_and_repeated_photos_add_nothing():
    ours, theirs = np.random.default_rng(0).random((2, 60)) < [[0.8], [0.6]]
    expected = stats.ttest_rel(ours * 1, theirs * 1)
    for photos in (1, 4):
        terms = (share_terms(hits.repeat(photos), np.zeros(60 * photos)) for hits in (ours, theirs))
        found = paired_difference(*terms, np.arange(60).repeat(photos))
        assert found["p"] == pytest.approx(expected.pvalue)
        assert found["interval"] == pytest.approx(tuple(expected.confidence_interval()))


def test_equal_methods_raise_one_false_alarm_in_twenty():
    rng, groups = np.random.default_rng(0), np.arange(150).repeat(3)
    truth, alarms = groups % 3, []

    def error():
        return rng.normal(size=(150, 3))[groups] + 0.5 * rng.normal(size=(450, 3))

    for _ in range(600):
        shared = 2 * np.eye(3)[truth] + error()
        pair = [shared + error() for _ in range(2)]
        terms = [
            [share_terms(scores.argmax(axis=1) == truth, truth) for scores in pair],
            [macro_auc_terms(truth, scores) for scores in pair],
            [auc_terms(truth == 0, scores[:, 0]) for scores in pair],
        ]
        alarms.append([paired_difference(*both, groups)["p"] < 0.05 for both in terms])
    assert np.mean(alarms, axis=0) == pytest.approx([0.05] * 3, abs=0.02)


@pytest.mark.parametrize(("differing", "p"), [(0, 1), (4, 1 / 8), (20, 2**-19)])
def test_a_few_differing_groups_are_no_more_than_coins(differing, p):
    rows = np.arange(20)
    terms = (share_terms(hits, rows % 2) for hits in (rows >= 0, rows >= differing))
    found = paired_difference(*terms, rows)
    assert found["p"] == p and found["interval"][0] < found["difference"]
    assert (found["interval"][0] <= 0) == (p > 0.05)


def test_holm_steps_down_and_stays_below_one():
    assert holm([0.04, 0.001, 0.6, 0.7]) == pytest.approx([0.12, 0.004, 1, 1])
