import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import lesionlab as ll
from lesionlab.training.operating_point import plan_flag

LABELS = ["MEL"] * 4 + ["BCC"] * 2 + ["NV"] * 8 + ["BKL"] * 2
MELANOMA = [0.7, 0.6, 0.5, 0.1, 0.3, 0.2, 0.6, 0.5, 0.2, 0.1, 0.1, 0.05, 0.0, 0.0, 0.15, 0.25]
CARCINOMA = [0.0] * 4 + [0.6, 0.5] + [0.0] * 10


@pytest.fixture
def tables():
    images = {"image": [f"{number}.jpg" for number in range(16)]}
    scores = pd.DataFrame(images | {"MEL": MELANOMA, "BCC": CARCINOMA, "BKL": 0.01})
    scores["NV"] = 0.99 - scores["MEL"] - scores["BCC"]
    truth = pd.DataFrame(images | {"label": LABELS, "patient_id": range(16)})
    return ll.load_dataset(truth, files=False), scores


def test_the_cancer_auc_is_that_of_the_summed_scores(tables):
    data, scores = tables
    expected = roc_auc_score([1] * 6 + [0] * 10, scores["MEL"] + scores["BCC"])
    assert ll.evaluate(None, data, predictions=scores).cancer_auc == pytest.approx(expected)


def test_a_table_gets_predictive_values_at_a_stated_prevalence(tables):
    data, scores = tables
    flag = ll.evaluate(None, data, predictions=scores, prevalence=0.1).flag
    # The top class is concerning for five of six cancers, and for two of ten other lesions.
    assert (flag["sensitivity"], flag["specificity"]) == pytest.approx((5 / 6, 0.8))
    assert flag["positive_predictive_value"] == pytest.approx(5 / 60 / (5 / 60 + 0.9 * 0.2))
    flagged = scores.assign(flag=["high"] * 10 + ["below_threshold"] * 6)
    own = ll.evaluate(None, data, predictions=flagged).flag
    assert (own["sensitivity"], own["specificity"]) == (1, 0.6)


@pytest.mark.parametrize(
    ("classes", "watched"),
    [
        (["Melanoma invasive", "BCC", "NV"], ["Melanoma invasive", "BCC"]),
        (["grade 3", "BCC", "NV"], []),
        (["MEL", "BCC"], []),
    ],
)
def test_by_default_there_is_no_flag_while_a_class_is_unknown(classes, watched):
    assert plan_flag(classes, None, 0.95).concerning == watched


def test_fewer_classes_share_the_scores_and_leave_the_flag_alone(sample):
    whole, fewer = ll.analyze(sample), ll.analyze(sample, classes=["nv", "BKL"])
    total = whole.scores["NV"] + whole.scores["BKL"]
    assert fewer.scores == pytest.approx({c: whole.scores[c] / total for c in ("NV", "BKL")})
    assert fewer.flag == whole.flag and fewer.heatmap("BKL") is not None
    with pytest.raises(ll.LesionlabError, match="--classes names wart"):
        ll.analyze(sample, classes=["NV", "wart"])


def test_evaluating_among_fewer_classes_needs_every_label_among_them(tables):
    data, scores = tables
    with pytest.raises(ll.LesionlabError, match="--classes has no class BKL"):
        ll.evaluate(None, data, predictions=scores, classes=["MEL", "NV", "BCC"])
    part = data.subset(data.table["label"].isin(["MEL", "NV"]))
    assert ll.evaluate(None, part, predictions=scores, classes=["MEL", "NV"]).classes == [
        "MEL",
        "NV",
    ]
