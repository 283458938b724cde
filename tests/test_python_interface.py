"""What a Python caller can hand over, and what a type checker sees come back."""

import inspect
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.model_selection import StratifiedGroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline

import lesionlab as ll

ROOT = Path(__file__).parents[1]
FUNCTIONS = [name for name in ll.__all__ if inspect.isfunction(getattr(ll, name))]


def test_a_pillow_image_and_a_list_of_arrays_score_as_their_file_does(sample, tmp_path):
    small = Image.open(sample).resize((400, 300))  # a larger file is reduced as it is decoded
    turned = small.transpose(Image.Transpose.ROTATE_90)
    (exif := turned.getexif())[0x0112] = 6
    turned.save(path := tmp_path / "turned.png", exif=exif)
    expected, pixels = ll.analyze(path).scores, ll.read_image(path).image
    assert ll.analyze(Image.open(path), device="cpu").scores == expected
    assert [result.scores for result in ll.analyze([pixels, path])] == [expected] * 2
    assert np.array_equal(ll.segment(pixels).mask, ll.segment(path).mask)
    with pytest.raises(ll.LesionlabError, match="no device 'tpu'"):
        ll.analyze(pixels, device="tpu")


@pytest.fixture
def frame(clinic, monkeypatch):
    monkeypatch.chdir(clinic)
    table = ll.load_dataset(".").table
    sex = np.where(np.arange(len(table)) % 2, "f", "m")
    columns = {"file": table["path"], "dx": table["label"], "patient_id": table["patient"]}
    return pd.DataFrame(columns | {"sex": sex})


def test_data_frames_serve_as_labels_and_predictions(frame):
    data = ll.load_dataset(frame)
    assert data.table["label"].value_counts().equals(frame["dx"].rename("label").value_counts())
    assert len(set(data.groups)) == frame["patient_id"].nunique()
    scores = pd.get_dummies(frame.set_index("file")["dx"], dtype=float)
    found = ll.evaluate(None, data, predictions=scores, by="sex")
    assert found.accuracy == 1 and list(found.by["sex"]) == ["f", "m"] and found.jaccard is None
    with pytest.raises(ll.LesionlabError, match=r"^the DataFrame has no row for 1 images"):
        ll.evaluate(None, data, predictions=scores[1:])


def test_a_classifier_cross_validates_in_a_pipeline(frame):
    pipeline = make_pipeline(ll.Classifier("logistic-regression"))
    labels, folds = pd.factorize(frame["dx"])[0] + 9, StratifiedGroupKFold(2)
    scores = cross_val_score(
        pipeline, frame[["file"]], labels, groups=frame["patient_id"], cv=folds, error_score="raise"
    )
    assert scores.mean() > 0.7
    assert ll.FeatureTransformer().fit_transform(frame[["file"]][:2]).shape == (2, 35)


def test_a_classifier_learns_from_arrays(frame):
    images = [ll.read_image(path).image for path in frame["file"]]
    fitted = ll.Classifier("logistic-regression").fit(images, frame["dx"], frame["patient_id"])
    assert fitted.score(images, frame["dx"]) > 0.8


def test_a_notebook_draws_a_plot_once(sample, monkeypatch):
    from matplotlib import pyplot

    monkeypatch.setattr(pyplot, "get_backend", lambda: "module://matplotlib_inline.backend_inline")
    assert ll.plot(ll.analyze(sample)).number not in pyplot.get_fignums()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_names_and_explains_each_parameter(name):
    function = getattr(ll, name)
    text, signature = inspect.getdoc(function), inspect.signature(function)
    described = set(re.findall(r"\w+", " ".join(re.findall(r"^[\w*, ]+$", text, re.MULTILINE))))
    assert {*signature.parameters, "Parameters", "Examples"} <= described
    assert "Returns" in described or signature.return_annotation is None
    assert all(p.kind is not p.VAR_KEYWORD for p in signature.parameters.values())
    assert f".{name}\n" in (ROOT / "docs/reference.md").read_text()


@pytest.mark.skipif(not find_spec("mypy"), reason="needs the lint extra")
def test_a_type_checker_finds_no_any_in_a_result():
    script = ROOT / "tests" / "typed_script.py"
    assert not [name for name in FUNCTIONS if f"ll.{name}" not in script.read_text()]
    command = [sys.executable, "-m", "mypy", "--config-file", script.with_suffix(".ini"), script]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    revealed = re.findall(r'Revealed type is "(.*)"', done.stdout)
    assert done.returncode == 0 and len(revealed) > 30, done.stdout
    # NumPy's own types say that an array's shape is unknown in this way.
    assert not [kind for kind in revealed if "Any" in kind.replace("tuple[Any, ...]", "")]
