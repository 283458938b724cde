import numpy as np
import pytest
from scipy import stats

from lesionlab.metrics.bootstrap import means
from lesionlab.metrics.classification import classification_metrics
from lesionlab.metrics.intervals import auc_interval
from lesionlab.metrics.subgroups import subgroup_metrics


def scored(truth, called):
    scores = np.eye(max(truth) + 1)[called] * 0.8 + 0.1
    names = "abc"[: scores.shape[1]]
    return classification_metrics(np.array(truth), scores, names, np.arange(len(truth)))


@pytest.mark.parametrize("each", [3, 6, 40])
def test_no_interval_of_a_perfect_score_is_a_point(each):
    truth = [0] * each + [1] * each
    found = scored(truth, truth)
    spans = [*found["intervals"].values(), *found["per_class"]["a"]["intervals"].values()]
    assert all(low < 1 - 1 / each and high == pytest.approx(1) for low, high in filter(None, spans))
    assert all(found["intervals"].values())


@pytest.mark.parametrize("truth", [[0] * 6 + [1] * 6, [0] * 10 + [1] * 2, [0] * 9 + [1, 1, 2]])
def test_seven_of_twelve(truth):
    called = [int(label == 0) if n in (0, 1, 2, 3, 10) else label for n, label in enumerate(truth)]
    found = scored(truth, called)
    exact = stats.binomtest(7, 12).proportion_ci()
    assert found["intervals"]["accuracy"] == pytest.approx(list(exact))
    low, high = found["intervals"]["balanced_accuracy"]
    assert 0.2 < low < found["balanced_accuracy"] < high < 0.9
    assert means({"x": np.arange(12.0) // 5 > 0}, np.arange(12))["intervals"]["x"] == pytest.approx(
        list(exact)
    )


def test_a_large_samples_auc_has_hanley_and_mcneils_interval():
    auc, count = 0.8, 5000
    excess = auc / (2 - auc) + 2 * auc**2 / (1 + auc) - 2 * auc**2
    reach = 1.96 * np.sqrt(auc * (1 - auc) + (count - 1) * excess) / count
    assert auc_interval(auc, count, count, 0) == pytest.approx([auc - reach, auc + reach], abs=2e-4)


@pytest.mark.parametrize(("patients", "photos", "gap"), [(4, 1, 1), (8, 1, 3), (10, 4, 2)])
def test_intervals_hold_the_true_value(patients, photos, gap):
    rng = np.random.default_rng(0)
    groups = np.arange(2 * patients).repeat(photos)
    truth = groups % 2
    true = dict.fromkeys(["accuracy", "balanced_accuracy"], stats.norm.cdf(gap / 2))
    true["macro_auc"] = stats.norm.cdf(gap / np.sqrt(2))
    held = []
    for _ in range(60):
        noise = 0.8 * rng.normal(size=2 * patients)[groups] + 0.6 * rng.normal(size=len(groups))
        lead = gap * (truth - 0.5) + noise
        spans = classification_metrics(truth, np.c_[-lead, lead], "ab", groups)["intervals"]
        held.append([spans[name][0] <= value <= spans[name][1] for name, value in true.items()])
    assert np.mean(held, axis=0).min() >= 0.9


def test_a_subgroup_of_a_few_images_has_no_auc():
    truth, rows = np.arange(24) % 2, np.arange(24)
    parts = {"site": {"two": rows < 2, "eight": rows < 8, "ten": rows < 10}}
    found = subgroup_metrics(truth, np.eye(2)[truth], "ab", rows, parts)["site"]
    assert [part["macro_auc"] for part in found.values()] == [None, None, 1]
    assert [part["accuracy"] for part in found.values()] == [1, 1, 1]
