"""Inputs beside the image, sets of possible classes, and the combining of photos."""

import sys
import time

import numpy as np
import pandas as pd
import pytest
from mapie.classification import SplitConformalClassifier
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.naive_bayes import CategoricalNB
from studies import BLIND, study

import lesionlab as ll
from lesionlab.core.traits import broad_site
from lesionlab.datasets import dataset
from lesionlab.datasets.dataset import COLUMNS, Dataset
from lesionlab.model.calibration import Flag
from lesionlab.model.inputs import evidence_of
from lesionlab.model.judge import Basis, Finding, Judge, Rule
from lesionlab.training import train as training
from lesionlab.training.combining import fit_weights
from lesionlab.training.conformal import class_floors
from lesionlab.training.inputs.fitting import InputTable


def table_of(labels, **columns):
    rows = pd.DataFrame({"path": [f"{n}.jpg" for n in range(len(labels))], "label": labels})
    rows = rows.reindex(columns=COLUMNS, fill_value="").assign(**columns).astype(str)
    return Dataset(rows, leaky=True)


def test_evidence_agrees_with_scikit_learns_naive_bayes():
    rng = np.random.default_rng(0)
    labels = rng.choice(3, 6000, p=[0.6, 0.3, 0.1])
    values = np.column_stack([rng.binomial(n, 0.3 + 0.2 * labels) for n in (2, 1)])
    data = table_of(np.array([*"ABC"])[labels], grade=values[:, 0], itch=values[:, 1])
    inputs = InputTable(data, ["grade", "itch"], data.classes).fitted()
    theirs = CategoricalNB(fit_prior=False).fit(values, labels)
    for grade, itch in ((0, 0), (2, 1), (1, 0)):
        row = {"Grade": f"{grade}.0", "ITCH": ["no", "TRUE"][itch]}
        ours = softmax(evidence_of(inputs, row, 3).sum(axis=0))
        assert ours == pytest.approx(theirs.predict_proba([[grade, itch]])[0], abs=0.01)


def test_a_held_out_rows_evidence_never_rests_on_its_own_label():
    labels, ages = np.array([*"AB"] * 20), np.arange(40)
    held = ages >= 20

    table = InputTable(table_of(labels, age=ages), ["age"], ["A", "B"])
    own = table.fitted()[0].shares("39") @ table.fitted()[0].evidence
    assert table.cross_fitted(held)[-1, 0, 1] < own[1]


def test_weights_are_recovered_and_a_useless_term_gets_none():
    rng = np.random.default_rng(0)
    terms = rng.normal(size=(6000, 3, 3))
    labels = (np.array([1.5, 0.4, 0]) @ terms + rng.gumbel(size=(6000, 3))).argmax(axis=1)
    weights = fit_weights(Basis(("",), True), terms, labels, np.ones(6000))
    assert weights == pytest.approx([1.5, 0.4, 0], abs=0.06)


def test_sites_of_the_public_collections_meet():
    spellings = "lower_extremity", "THIGH", "back of the hand", "anterior torso", "head/neck", "EAR"
    assert list(map(broad_site, spellings)) == [
        *["lower extremity"] * 2,
        *("hand or foot", "trunk", "head or neck", "head or neck"),
    ]


def noisy_scores(count, rng, clarity=1.5):
    labels = rng.choice(3, count, p=[0.6, 0.3, 0.1])
    return softmax(rng.normal(size=(count, 3)) + clarity * np.eye(3)[labels], axis=1), labels


@pytest.mark.filterwarnings("ignore:.*less labels")
def test_possible_classes_agree_with_mapie():
    class Given(ClassifierMixin, BaseEstimator):
        classes_, n_features_in_ = np.arange(3), 3

        def fit(self, scores, labels):
            return self

        def predict_proba(self, scores):
            return scores

        def predict(self, scores):
            return scores.argmax(axis=1)

    rng = np.random.default_rng(0)
    (scores, labels), (new, _) = noisy_scores(900, rng), noisy_scores(500, rng)
    floors = class_floors(scores, labels, np.arange(900), np.zeros(900))
    for label in range(3):  # MAPIE on one class's rows is class-wise conformal prediction
        theirs = SplitConformalClassifier(Given(), 0.9, "lac")
        theirs.conformalize(scores[labels == label], labels[labels == label])
        ours = new[:, label] >= floors[label]
        assert (ours == theirs.predict_set(new)[1][:, label, 0]).all()


def test_every_class_is_covered_in_the_harder_source_too():
    rng, covered = np.random.default_rng(1), []
    for _ in range(60):
        (easy, a), (hard, b) = noisy_scores(900, rng, 3), noisy_scores(300, rng, 1)
        rows = np.arange(1200)
        floors = class_floors(np.r_[easy, hard], np.r_[a, b], rows, rows < 900)
        new, labels = noisy_scores(600, rng, 1)
        covered.append([(new[labels == c, c] >= floors[c]).mean() for c in range(3)])
    assert np.all((np.mean(covered, axis=0) > 0.89) & (np.mean(covered, axis=0) < 0.94))
    assert class_floors(easy[:8], a[:8], rows[:8], rows[:8]) is None


def test_a_verdict_falls_back_on_its_parts_where_no_rule_covers_it():
    rules = {
        Basis(("dermoscopic",), False): Rule([1], 0.3, [0.2, 0.2]),
        Basis(("clinical",), False): Rule([1], 0.1, [0.2, 0.2]),
        Basis(("dermoscopic",), True): Rule([1, 1, 1], 0.3, [0.2, 0.2]),
    }
    judge, none = Judge(["MEL", "NV"], Flag(["MEL"], 0.95, 0.3), rules), np.full((2, 2), np.nan)
    young, torn = np.log([[1, 9], [1, 1]]), np.array([0.5, 0.5])
    alone = judge([Finding("dermoscopic", torn, none)])
    assert (alone.flag, alone.possible.tolist()) == ("high", [True, True])
    told = judge([Finding("dermoscopic", torn, young)])
    assert told.scores == pytest.approx([0.1, 0.9])
    assert (told.flag, told.possible.tolist()) == ("below_threshold", [False, True])
    young[1] = np.nan  # with an input missing, the image's own warning stands
    assert judge([Finding("dermoscopic", torn, young)]).flag == "high"
    photos = [Finding(kind, np.array([0.2, 0.8]), none) for kind in ("dermoscopic", "clinical")]
    assert judge(photos).flag == "high" and judge(photos[:1]).flag == "below_threshold"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = study(tmp_path_factory.mktemp("study"))
    train, test = ll.load_dataset(folder).split(0.3)
    ll.train(train, BLIND, inputs=["age", "sex", "site"], out=folder / "m.lesion")
    return train, test, ll.load_model(folder / "m.lesion")


def test_inputs_decide_where_the_image_cannot(trained):
    _, test, model = trained
    alone = Dataset(test.table.drop(columns=["age_approx", "Gender", "localization"]))
    assert ll.evaluate(model, test).balanced_accuracy > 0.8
    assert ll.evaluate(model, alone).balanced_accuracy < 0.7


def test_given_no_input_it_is_the_model_trained_without_them(trained):
    train, test, model = trained
    image, plain = test.table["path"][0], ll.train(train, BLIND)
    expected = ll.analyze(image, plain, input_check=False)
    for inputs in (None, {"age": 999, "sex": "unknown", "site": "moon"}, {"age": float("nan")}):
        found = ll.analyze(image, model, inputs=inputs, input_check=False)
        assert (found.scores, found.flag) == (expected.scores, expected.flag)
        assert found.possible == expected.possible != []
    found = ll.analyze(image, model, inputs={"age": 999, "site": "moon"}, input_check=False)
    assert "age '999' is treated as missing" in found.reason and "site 'moon'" in found.reason
    zero = ll.analyze(image, model, inputs={"age": 0}, input_check=False)
    assert zero.scores["MEL"] < expected.scores["MEL"]
    with pytest.raises(ll.LesionlabError, match="no input height"):
        ll.analyze(image, model, inputs={"height": 2})


def test_calibrating_keeps_the_evidence_of_the_inputs(trained):
    test, model = Dataset(trained[1].table.assign(split="")), trained[2]
    assert ll.calibrate(test, model).inputs == model.inputs != []
    assert ll.calibrate(test, model, inputs=[]).inputs == []


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("dx_type", "gives the diagnosis away"),
        ("biopsed", "gives the diagnosis away"),
        ("ward", "gives the diagnosis away"),  # only its cells show it
        ("diagnosis", "is the label itself"),
        ("patient_id", "is an id"),
        ("weight", "no column for"),
    ],
)
def test_an_input_that_gives_the_label_away_is_refused(trained, name, message):
    with pytest.raises(ll.LesionlabError, match=message):
        ll.train(trained[0], BLIND, inputs=["age", name])


def test_the_user_can_insist_and_the_card_says_so(trained, tmp_path):
    ll.train(trained[0], BLIND, inputs="ward", allow_giveaway=True, out=tmp_path / "m.lesion")
    assert any("ward" in limit for limit in ll.model_card(tmp_path / "m.lesion")["limits"])


def test_with_inputs_the_search_for_copies_is_still_not_charged_to_the_time_limit(
    halves, monkeypatch
):
    data = ll.Dataset(halves[0].table.assign(age=np.resize(["40", "60"], len(halves[0]))))
    find_groups, clock, charged = dataset.find_groups, time.monotonic, []

    def taking_an_hour(table):
        monkeypatch.setattr(time, "monotonic", lambda: clock() + 3600)
        return find_groups(table)

    monkeypatch.setattr(dataset, "find_groups", taking_an_hour)
    monkeypatch.setattr(
        training, "fit_steps", lambda _, job: charged.append(job.budget.elapsed()) or sys.exit()
    )
    with pytest.raises(SystemExit):
        ll.train(data, "naive-bayes", inputs=["age"], time_limit="10m")
    assert charged[0] < 600
