"""Functions, estimators and modules that a user brings."""

import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier, HistGradientBoostingClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

import lesionlab as ll
from lesionlab.pipeline import registry
from lesionlab.pipeline.step import Given
from lesionlab.pipeline.steps.classifier import Classifier
from lesionlab.runtime.classical import outputs
from lesionlab.training.classical.fitting import fit_arrays

PLUGIN = """
import lesionlab as ll

@ll.segmentation_step
def dark_spot(image, share=0.8):
    green = image[..., 1]
    return green < share * green[:8].mean()

@ll.feature_step
def lesion_colour(image, mask):
    return dict(zip("rgb", image[mask].mean(axis=0) if mask.any() else (0, 0, 0)))
"""
RECIPE = """steps = [
  { step = "resize", size = [64, 64] },
  { step = "dark-spot", share = 0.85 },
  { step = "lesion-colour" },
  { step = "classifier", preset = "logistic-regression" },
]"""


@pytest.fixture(autouse=True)
def own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_registered", registry.all_steps())


@pytest.fixture
def plugin(tmp_path):
    (path := tmp_path / "mine.py").write_text(PLUGIN)
    return path


def test_a_plugins_steps_reach_every_command(cli, plugin, clinic, sample, tmp_path):
    (recipe := tmp_path / "r.toml").write_text(RECIPE)
    model = tmp_path / "m.lesion"
    assert cli("train", clinic, "--plugin", plugin, "--method", recipe, "--out", model)[0] == 0
    assert ll.model_card(model)["holdout"]["macro_auc"] > 0.9
    assert cli("segment", sample, "--algorithm", "dark-spot", "--out", tmp_path / "s")[0] == 0
    assert cli("features", sample, "--set", "lesion-colour", "--out", tmp_path / "f.csv")[0] == 0
    assert "lesion-colour_r,lesion-colour_g" in (tmp_path / "f.csv").read_text()
    command = [sys.executable, "-m", "lesionlab", "analyze", sample, "--model", model]
    without = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert without.returncode == 2 and "unknown step 'dark-spot'" in without.stderr
    assert subprocess.run([*command, "--plugin", plugin], capture_output=True).returncode == 0


def test_an_installed_package_brings_its_steps_by_an_entry_point(plugin, monkeypatch):
    (info := plugin.with_name("mine-1.0.dist-info")).mkdir()
    (info / "METADATA").write_text("Name: mine\nVersion: 1.0")
    (info / "entry_points.txt").write_text("[lesionlab.steps]\nmine = mine")
    monkeypatch.syspath_prepend(plugin.parent)
    registry._import_entry_points.cache_clear()
    assert registry.find_step("dark-spot")().settings() == {"share": 0.8}
    del sys.modules["mine"]


def test_a_model_file_never_imports_what_it_names(svm_file, plugin, monkeypatch):
    monkeypatch.syspath_prepend(plugin.parent)
    model = ll.load_model(svm_file)
    model.manifest["recipe"]["steps"][0]["step"] = "mine"
    with pytest.raises(ll.LesionlabError, match="unknown step 'mine'"):
        ll.Model(model.manifest, model.parts)
    assert "mine" not in sys.modules


@pytest.mark.parametrize(
    ("decorator", "result", "message"),
    [
        (ll.preprocessing_step, np.zeros((9, 9, 3)), "a float64 array"),
        (ll.segmentation_step, np.zeros((9, 9), bool), "boolean array of the image's shape"),
        (ll.segmentation_step, None, "returned NoneType"),
        (ll.feature_step, "red", "must return numbers"),
        (ll.feature_step, [np.nan], "no NaN"),
    ],
)
def test_a_wrong_result_is_named_before_any_image_is_read(decorator, result, message, halves):
    def faulty(image):
        return result

    recipe = ll.make_recipe(decorator(faulty), "color-texture", "classifier")
    with pytest.raises(ll.LesionlabError, match=f"step faulty .*{message}|step faulty {message}"):
        ll.compare(halves[0], [recipe], progress=lambda *_: pytest.fail("work has begun"))


def test_a_built_in_name_cannot_be_taken():
    def otsu(image):
        return image[..., 0] > 0

    with pytest.raises(ll.LesionlabError, match="built-in"):
        ll.segmentation_step(otsu)


def test_a_step_sees_a_rows_own_columns_but_not_its_label(halves):
    seen = []

    class Spy(ll.Step):
        name = "spy"

        def apply(self, sample):
            seen.append(dict(sample.metadata))

    ll.register_step(Spy)
    table = halves[0].table
    data = ll.Dataset(table.assign(ward="north", dx=table["label"]))
    ll.train(data, ll.make_recipe("resize", "spy", "color-texture", "classifier"))
    assert seen[0]["ward"] == "north" and not set(seen[0].values()) & set(data.classes)


@pytest.mark.parametrize("class_count", [2, 3])
@pytest.mark.parametrize(
    ("estimator", "saved"),
    [
        (LogisticRegression(), True),
        (SVC(), True),
        (SVC(kernel="linear"), True),
        (KNeighborsClassifier(), True),
        (KNeighborsClassifier(weights="distance"), False),
        (MLPClassifier((8, 8), max_iter=20), False),
        (ExtraTreesClassifier(5), False),
        (RidgeClassifier(), False),
    ],
    ids=str,
)
def test_an_estimator_is_stored_only_where_arrays_give_its_results(estimator, saved, class_count):
    labels = np.arange(60) % class_count
    features = np.random.default_rng(0).normal(labels[:, None], size=(60, 5))
    step = Classifier(preset="estimator", balance="none", given=Given(estimator))
    parts = fit_arrays(step, features, labels, 0)
    assert ("estimator" not in parts) == saved
    assert outputs(parts, np.zeros(5)).shape == (class_count,)


def test_an_estimator_that_cannot_be_saved_compares_and_says_why(halves, tmp_path):
    boosted = HistGradientBoostingClassifier(max_iter=10, min_samples_leaf=2)
    found = ll.compare(
        halves[0], [boosted, LogisticRegression(), LogisticRegression(C=0.1)], out=tmp_path
    )
    assert len(found.rows) == 3 and all(row["macro_auc"] > 0.8 for row in found.rows)
    assert len(list((tmp_path / "models").glob("*.lesion"))) == 2
    with pytest.raises(ll.LesionlabError, match="HistGradientBoostingClassifier cannot be written"):
        ll.train(halves[0], boosted, out=tmp_path / "m.lesion", progress=pytest.fail)
    with pytest.raises(ll.LesionlabError, match="no scikit-learn classifier"):
        ll.train(halves[0], LinearRegression())


def tiny_module(outputs=3, exportable=True):
    torch = pytest.importorskip("torch", reason="needs the train extra")

    class Tiny(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.features, self.head = torch.nn.Conv2d(3, 8, 4, 4), torch.nn.Linear(8, outputs)

        def forward(self, images):
            maps = self.features(images).relu()
            maps = maps.view(len(maps), -1).view(len(maps), 8, -1)
            return self.head(maps.amax(2) if exportable else maps.cummax(2).values[..., -1])

    torch.manual_seed(0)
    return Tiny()


MODULE = {"module.size": [32, 32], "module.learning_rate": 0.03, "module.batch_size": 8}


def test_a_module_trains_saves_and_is_left_as_it_was(halves, tmp_path):
    module = tiny_module()
    before = module.head.weight.clone()
    ll.train(halves[0], module, epochs=15, options=MODULE, out=tmp_path / "m.lesion")
    assert ll.evaluate(tmp_path / "m.lesion", halves[1]).macro_auc > 0.85
    assert module.head.weight.equal(before)
    ll.export(tmp_path / "m.onnx", tmp_path / "m.lesion")


def test_a_module_that_onnx_cannot_hold_runs_and_save_says_why(halves, tmp_path):
    model = ll.train(halves[0], tiny_module(exportable=False), epochs=15, options=MODULE)
    assert ll.evaluate(model, halves[1]).macro_auc > 0.85
    with pytest.raises(ll.LesionlabError, match="cannot be exported to ONNX"):
        model.save(tmp_path / "m.lesion")


def test_a_module_with_the_wrong_shape_is_named_before_any_work(halves):
    with pytest.raises(ll.LesionlabError, match=r"Tiny returns \(2, 5\).*\(2, 3\)"):
        ll.train(halves[0], tiny_module(5), progress=pytest.fail)
