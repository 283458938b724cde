import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_curve

from lesionlab.metrics.flagging import flag_against_rest, with_predictive_values
from lesionlab.metrics.intervals import exact_interval
from lesionlab.metrics.thresholds import decision_curve, operating_points


@pytest.fixture
def cases():
    rng = np.random.default_rng(0)
    cancer = rng.random(300) < 0.3
    return cancer, (1 / (1 + np.exp(1 - 2 * cancer - rng.normal(size=300)))).round(2)


def test_operating_points_lie_on_scikit_learns_curve(cases):
    cancer, score = cases
    alarms, caught, _ = roc_curve(cancer, score, drop_intermediate=False)
    for point in operating_points(score, cancer, np.arange(300), 0.1):
        if point["fixed"] == "specificity":
            free, best = "sensitivity", caught[1 - alarms >= point["at"] - 1e-9].max()
        else:
            free, best = "specificity", 1 - alarms[caught >= point["at"] - 1e-9].min()
        assert point[free] == pytest.approx(best) and point[point["fixed"]] >= point["at"] - 1e-9
        assert point["intervals"][free][0] < best < point["intervals"][free][1]
        high = score >= point["threshold"]
        assert point["sensitivity"] == pytest.approx(high[cancer].mean())
        found, wrong = 0.1 * high[cancer].mean(), 0.9 * high[~cancer].mean()
        assert point["positive_predictive_value"] == pytest.approx(found / (found + wrong))


def test_perfect_and_useless_scores_have_defined_points():
    cancer, groups = np.arange(20) < 10, np.arange(20)
    perfect = operating_points(cancer * 1.0, cancer, groups, 0.5)[0]
    assert perfect["sensitivity"] == 1 and perfect["intervals"]["sensitivity"][0] < 0.7
    useless = operating_points(np.ones(20), cancer, groups, 0.5)
    assert (useless[0]["sensitivity"], useless[0]["threshold"]) == (0, None)
    assert useless[-1]["specificity"] == 0


def test_the_decision_curve_is_that_of_dcurves(cases):
    dcurves = pytest.importorskip("dcurves", reason="needs dcurves, as .ci/run installs it")
    cancer, risk = cases
    for prevalence in (None, 0.05):
        ours = decision_curve(risk, cancer, prevalence or cancer.mean())
        table, steps = pd.DataFrame({"cancer": cancer, "risk": risk}), slice(None, None, 7)
        theirs = dcurves.dca(
            table, "cancer", ["risk"], ours["thresholds"][steps], prevalence=prevalence
        ).groupby("model")["net_benefit"]
        assert ours["net_benefit"][steps] == pytest.approx(list(theirs.get_group("risk")))
        assert ours["treat_all"][steps] == pytest.approx(list(theirs.get_group("all")))


def test_predictive_values_are_covered():
    rng, held = np.random.default_rng(0), []
    true = {"positive": 0.09 / (0.09 + 0.27), "negative": 0.63 / (0.63 + 0.01)}
    for rates in rng.binomial(40, [0.9, 0.7], (200, 2)) / 40:
        figures = dict(zip(("sensitivity", "specificity"), rates, strict=True))
        figures["intervals"] = {name: exact_interval(rate, 40) for name, rate in figures.items()}
        spans = with_predictive_values(figures, 0.1)["intervals"]
        held.append(
            [low <= true[s] <= high for s in true for low, high in [spans[f"{s}_predictive_value"]]]
        )
    assert np.mean(held, axis=0).min() >= 0.94 and np.ptp(spans["positive_predictive_value"]) < 0.35


@pytest.mark.parametrize(
    ("cancers", "caught", "verdict"),
    [(40, 20, "lower"), (400, 360, "similar"), (10, 9, "too few"), (3, 0, "too few")],
)
def test_a_subgroup_gets_an_answer_or_too_few(cancers, caught, verdict):
    high = np.r_[np.arange(cancers) < caught, np.arange(500) < 450]
    rows = np.arange(len(high))
    found = flag_against_rest(high, np.ones(len(high)), rows, rows < cancers)
    assert found["sensitivity_difference"] == pytest.approx(caught / cancers - 0.9)
    assert (found["cancers"], found["sensitivity_verdict"]) == (cancers, verdict)
    assert (found["specificity"], found["specificity_verdict"]) == (None, "too few")
