"""What a journal asks for, and readers and baselines, all from tables without images."""

import json
import shutil
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy.special import softmax
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import lesionlab as ll
from lesionlab.evaluation.study.methods import methods_text
from lesionlab.reports.markdown import literal

CLASSES = ["MEL", "NV", "BKL"]
ROWS = np.arange(120)
TRUTH = pd.DataFrame(
    {
        "image": [f"{n}.jpg" for n in ROWS],
        "label": np.array(CLASSES)[ROWS % 3],
        "patient_id": ROWS // 2,
        "age": np.where(ROWS == 100, 999, ROWS // 2 + 20),
        "skin": np.where(ROWS % 4 == 0, "dark", "light"),
        "split": np.where(ROWS < 30, "train", "test"),
    }
)
TESTED = TRUTH[30:]
HOSTILE = "=<b>[a](http://a.b) *c* $\\frac$ |\x01"


def scores(strength, seed=0, names=CLASSES):
    raw = strength * np.eye(3)[ROWS % 3] + np.random.default_rng(seed).normal(size=(120, 3))
    table = pd.DataFrame(softmax(raw, axis=1), columns=[f"p_{name}" for name in names])
    return table.assign(image=TRUTH["image"])


@pytest.fixture(scope="module")
def data():
    return ll.load_dataset(TRUTH, files=False)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """An evaluation in which every text of the user's is hostile."""
    table = TRUTH.replace({"MEL": HOSTILE, "dark": HOSTILE}).rename(columns={"skin": "_<i>"})
    table.loc[119, "label"] = ""
    data, out = ll.load_dataset(table, exclude=["0.jpg"], files=False), tmp_path_factory.mktemp("s")
    given = scores(2, names=[HOSTILE, "NV", "BKL"])
    return out, ll.evaluate(None, data, predictions=given, by="_<i>", concerning=[HOSTILE], out=out)


def test_the_flow_accounts_for_every_row(study):
    flow = json.loads((study[0] / "metrics.json").read_text())["flow"]
    assert [stage["images"] for stage in flow] == [120, 119, 90, 89]
    assert [list(stage["left_out"].values()) for stage in flow] == [[1], [29], [1], []]
    assert "1 image without a label" in (study[0] / "figures/flow.svg").read_text()


def test_the_cohort_counts_each_side_and_takes_999_for_no_age(study):
    cohort = pd.read_csv(study[0] / "cohort.csv", keep_default_na=False)
    cohort = cohort.set_index(["characteristic", "value"])
    assert cohort.loc[("patients", ""), ["train", "test", "all"]].tolist() == [15, 45, 60]
    assert cohort.loc[("diagnosis", "NV"), ["test", "test_percent"]].tolist() == [30, "33.3"]
    assert cohort["test"]["age", "median"] == TESTED["age"].drop(100).median()
    assert cohort["test"]["age", "no number from 0 to 120"] == 1
    assert cohort["test"]["_<i>", f"'{HOSTILE}"] == 22


def test_every_figure_is_an_svg_and_a_pdf_whose_text_stays_text(study):
    drawings = sorted(study[0].glob("figures/*.svg"))
    assert len(drawings) == 8
    for drawing in drawings:
        assert drawing.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
        assert not [e for e in ElementTree.parse(drawing).iter() if e.tag.endswith(("}b", "}i"))]
    texts = "".join(ElementTree.parse(study[0] / "figures/subgroups.svg").getroot().itertext())
    assert "_<i>" in texts and "=<b>[a](http://a.b) *c*" in texts
    assert "<b>[a]" not in (study[0] / "report.html").read_text()


def test_users_text_stays_text_in_markdown(study):
    page = MarkdownIt("gfm-like", {"linkify": False}).render((study[0] / "methods.md").read_text())
    assert "=&lt;b&gt;[a](http://a.b) *c* $\\frac$ |" in page and "_&lt;i&gt;" in page
    for text in ("__a__ `b` ![c](d) ~~e~~ &amp; <http://f.g>", "a\n# b"):
        assert MarkdownIt().renderInline(literal(text)).count("<") == 0


def test_a_copy_without_its_records_is_known_and_a_stale_figure_goes(study, data, tmp_path):
    out = tmp_path / "copy"
    shutil.copytree(study[0], out, ignore=shutil.ignore_patterns(".*"))
    reader = TRUTH[["image", "label"]]
    for folder in (out, shutil.copytree(study[0], study[0].with_name("recorded"))):
        ll.evaluate(None, data, predictions=reader, out=folder)
    assert (out / "figures/subgroups.svg").exists() and not list(folder.glob("figures/subgroups.*"))
    (out / "methods.md").write_text("my paper")
    with pytest.raises(ll.LesionlabError, match=r"methods\.md has been changed"):
        ll.evaluate(None, data, predictions=reader, out=out)


def test_the_methods_tell_only_what_ran(study, svm_file, halves):
    of_table = (study[0] / "methods.md").read_text()
    assert f"lesionlab {ll.__version__}" in of_table and "doi:10.1177/0272989X06295361" in of_table
    assert "was not checked" in of_table and "calibrated for" not in of_table
    found = ll.evaluate(svm_file, halves[0], allow_overlap=True)
    of_model = methods_text(found.metrics, found._run, halves[0])
    assert "color-texture-svm" in of_model and f"used {len(halves[0])} images" in of_model
    assert "OVERLAP" in of_model and "fingerprint" not in of_model and "subgroup" not in of_model


def test_a_subgroup_has_its_flag_against_the_rest(data):
    missed = (TRUTH["skin"] == "dark") | (TRUTH["label"] != "MEL")
    table = scores(2).assign(flag=np.where(missed, "below_threshold", "high"))
    dark = ll.evaluate(None, data, predictions=table, by="skin").by["skin"]["dark"]
    assert (dark["flag"]["cancers"], dark["flag"]["sensitivity_difference"]) == (7, -1)
    assert dark["flag"]["sensitivity_verdict"] == "lower" and dark["flag"]["specificity"] == 1
    rows = TESTED.index[TESTED["skin"] == "dark"]
    expected = roc_auc_score(TRUTH["label"][rows] == "MEL", table["p_MEL"][rows])
    assert dark["cancer_auc"] == pytest.approx(expected)


def test_scores_for_equal_priors_become_risks_and_others_are_taken_as_they_are(data):
    cancer, given = TESTED["label"] == "MEL", scores(2)
    score = given["p_MEL"][30:]
    for prior, odds in (("training", score / (1 - score)), ("equal", score / (1 - score) * 2 / 9)):
        found = ll.evaluate(None, data, predictions=given.assign(prior=prior), prevalence=0.1)
        curve, high = found.cancer["decision_curve"], odds >= 0.25
        expected = 0.1 * high[cancer].mean() - 0.9 * high[~cancer].mean() * 0.25
        assert curve["net_benefit"][curve["thresholds"].index(0.2)] == pytest.approx(expected)


def test_possible_classes_are_counted(data):
    sets = np.where(ROWS % 2, "MEL|NV", "MEL")
    found = ll.evaluate(None, data, predictions=scores(2).assign(possible=sets)).possible
    assert (found["coverage"], found["mean_size"]) == (0.5, 1.5)
    assert [found["by_class"][name]["coverage"] for name in CLASSES] == [1, 0.5, 0]


def test_a_baseline_and_a_reader_of_some_images(data, tmp_path):
    seen = TESTED[:45]
    answers = seen["label"].mask(seen.index % 5 == 0, "melanoma").mask(seen.index == 31, "?")
    reader = pd.DataFrame({"image": seen["image"], "diagnosis": answers})
    methods = {"weak": scores(0.5, 1), "strong": scores(1.5), "Dr A": reader}
    found = ll.compare(data, methods, baseline="weak", out=tmp_path)
    strong, weak, doctor = found.rows
    assert [row["images"] for row in found.rows] == [90, 90, 45] and "against_baseline" not in weak
    for name in ("balanced_accuracy", "macro_auc", "cancer_auc"):
        test = strong["against_baseline"][name]
        assert test["difference"] == pytest.approx(strong[name] - weak[name])
        assert test["interval"][0] > 0 and test["p"] <= test["p_holm"] <= 6 * test["p"]
    called = np.array(CLASSES)[methods["weak"].iloc[30:75, :3].to_numpy().argmax(axis=1)]
    own = (answers.replace("melanoma", "MEL") == seen["label"]).groupby(seen["label"]).mean().mean()
    paired = doctor["against_baseline"]
    assert paired["balanced_accuracy"]["difference"] == pytest.approx(
        own - balanced_accuracy_score(seen["label"], called)
    )
    assert doctor["cancer_auc"] is doctor["macro_auc"] is None and "macro_auc" not in paired
    assert paired["sensitivity"]["difference"] == pytest.approx(
        1 - (called[seen["label"] == "MEL"] == "MEL").mean()
    )
    assert pd.read_csv(tmp_path / "comparison.csv")["cancer_auc_p_holm"].notna().sum() == 1
    assert "Dr A (45 images)" in (tmp_path / "figures/cancer_roc.svg").read_text()
    with pytest.raises(ll.LesionlabError, match="must be one of the methods: weak, strong"):
        ll.compare(data, methods, baseline="other")


def test_several_readers_in_rows_or_in_columns(data):
    wide = TRUTH[["image", "label"]].assign(A=TRUTH["label"], B="nevus")
    long = wide.melt("image", ["A", "B"], "reader", "diagnosis")
    for table in (wide, long):
        rows = ll.compare(data, {"t": table}, baseline="B").rows
        assert [(r["method"], r["balanced_accuracy"]) for r in rows] == [
            ("t: A", 1),
            ("t: B", 1 / 3),
        ]
    with pytest.raises(ll.LesionlabError, match="give one image different diagnoses"):
        ll.compare(data, [long.drop(columns="reader")])


def test_a_readers_own_word_must_be_mapped(data):
    reader = TRUTH[["image"]].assign(diagnosis=TRUTH["label"].replace({"BKL": "SK", "NV": "BCC"}))
    with pytest.raises(ll.LesionlabError, match="--map 'SK=CLASS'"):
        ll.evaluate(None, data, predictions=reader)
    mapped = ll.load_dataset(TRUTH, label_map={"SK": "BKL"}, files=False)
    found = ll.evaluate(None, mapped, predictions=reader)
    assert (found.accuracy, found.flag["specificity"]) == (2 / 3, 0.5)


def test_tables_alone_are_compared_on_every_row_of_data_without_a_split():
    assert ll.compare(TRUTH.drop(columns="split"), [scores(1)]).images == 120


def test_the_truth_beside_scores_or_answers_is_no_reader(data):
    with pytest.raises(ll.LesionlabError, match="needs a column of scores"):
        ll.evaluate(None, data, predictions=TRUTH[["image", "label"]].assign(mystery=0.5))
    beside = TRUTH[["image", "label"]].assign(prediction="NV")
    assert ll.evaluate(None, data, predictions=beside).accuracy == 1 / 3


def test_a_reader_of_benign_or_malignant_is_judged_on_that_alone(data):
    calls = np.where((TRUTH["label"] == "MEL") | (ROWS % 6 == 1), "MEL|NV", "benign")
    methods = {"model": scores(2), "reader": TRUTH[["image"]].assign(diagnosis=calls)}
    found = ll.compare(data, methods, baseline="model")
    assert found.rows[1]["balanced_accuracy"] is None and "reader" in found.html()
    assert list(found.rows[1]["against_baseline"]) == ["images", "sensitivity", "specificity"]
    flag = found.evaluations["reader"].flag
    assert (flag["sensitivity"], flag["specificity"]) == (1, 0.75)


def test_cancers_alone_have_a_sensitivity_and_a_report():
    found = ll.evaluate(None, TESTED.query("label == 'MEL'"), predictions=scores(9), by="skin")
    assert found.cancer is None and found.flag["sensitivity"] == 1 and "too few" in found.html()


def test_a_row_for_each_lesion_whose_ids_repeat_across_patients():
    truth = TESTED.assign(lesion_id=(ROWS[30:] % 2 + 1).astype(str))
    truth.loc[30, "lesion_id"] = ""
    lesions = scores(9)[30:].assign(patient_id=truth["patient_id"], photos=1)
    lesions["lesion_id"] = truth["lesion_id"].replace("", "photos/30.jpg")
    found = ll.evaluate(None, truth, predictions=lesions.drop(columns="image")[::-1])
    assert (found.images, found.accuracy) == (90, 1)
