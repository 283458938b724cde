import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.classification import (
    calibration_error,
    class_statistic,
    classification_metrics,
)
from lesionlab.metrics.flagging import flag_metrics
from lesionlab.metrics.masks import mask_scores


@given(st.integers(0, 1000))
def test_weighted_figures_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    truth, weights = np.arange(60) % 3, rng.integers(1, 4, 60)
    scores = rng.integers(0, 6, (60, 3)) + np.array(
        [0, 0.1, 0.2]
    )  # ties within a class, none across
    found = class_statistic(truth, scores)(weights[None].astype(float))
    called = scores.argmax(axis=1)
    assert found["balanced_accuracy"] == pytest.approx(
        reference.balanced_accuracy_score(truth, called, sample_weight=weights)
    )
    table = reference.precision_recall_fscore_support(truth, called, sample_weight=weights)
    for n in range(3):
        assert [found[name, n][0] for name in ("precision", "sensitivity", "f1")] == pytest.approx(
            [part[n] for part in table[:3]]
        )
        assert found["auc", n] == pytest.approx(
            reference.roc_auc_score(truth == n, scores[:, n], sample_weight=weights)
        )


def test_worked_example_with_a_tie_and_an_absent_class():
    scores = np.array([[0.9, 0.1, 0], [0.5, 0.5, 0], [0.2, 0.8, 0], [0.1, 0.2, 0.7]])
    found = classification_metrics(np.array([0, 0, 1, 1]), scores, "abc", np.arange(4))
    assert (found["balanced_accuracy"], found["one_against_rest_accuracy"]) == (0.5, 0.75)
    assert found["confusion_matrix"] == [[1, 0, 0, 1], [0, 1, 1, 0], [0, 0, 0, 0]]
    assert found["per_class"]["c"]["sensitivity"] is None
    assert all(
        words in " ".join(found["notes"]) for words in ("c does not occur", "too few", "tie")
    )


def test_repeats_within_a_group_do_not_narrow_an_interval():
    values = np.random.default_rng(0).random(40)
    once = means({"x": values}, np.arange(40))["intervals"]["x"]
    assert means({"x": values.repeat(10)}, np.arange(40).repeat(10))["intervals"][
        "x"
    ] == pytest.approx(once)


def test_a_perfect_score_still_has_an_interval():
    assert means({"x": np.ones(10)}, np.arange(10))["intervals"]["x"] == pytest.approx(
        [0.6915, 1], abs=1e-4
    )


def test_calibration_error_weighs_classes_equally():
    assert calibration_error(np.array([0, 0, 0, 1]), np.array([[0.8, 0.2]] * 4)) == pytest.approx(
        0.3
    )


def test_predictive_values_at_a_prevalence():
    high, truth = np.array([1, 1, 1, 0, 1, 0], bool), np.array([0, 0, 0, 0, 1, 1])
    allowed = np.eye(2, dtype=bool)[truth]
    found = flag_metrics(high, allowed, ["bad", "fine"], ["bad"], np.arange(6), prevalence=0.1)
    assert found["positive_predictive_value"] == pytest.approx(0.075 / (0.075 + 0.45))
    assert found["negative_predictive_value"] == pytest.approx(0.45 / (0.45 + 0.025))


def test_mask_figures():
    found = mask_scores(np.array([[1, 1, 1, 0, 0]], bool), np.array([[0, 1, 1, 1, 0]], bool))
    assert list(found.values()) == pytest.approx([0.5, 0, 2 / 3, 2 / 3, 0.5, 0.6])
