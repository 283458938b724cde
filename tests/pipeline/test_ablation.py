import numpy as np
import pytest

import lesionlab as ll
from lesionlab.pipeline.ablation import ablations
from lesionlab.pipeline.function_steps import drawn_sample
from lesionlab.pipeline.runner import run_steps

STAGES = {
    "edge-color-texture": "edge rows, colour rows, texture rows, the brightness band, the network",
    "color-texture-svm": "dullrazor, gaussian, skin, colour statistics, GLCM, NGTDM, down-sampling",
    "fuzzy-gc-scnn": "close-hair, fuzzy-enhance, grabcut, sub-models, the other networks, "
    "class weights",
    "neutrosophic-cnn": "dullrazor, equalize, the box",
    "default": "",
}


@pytest.mark.parametrize("method", STAGES)
def test_every_stage_of_each_paper_is_switched_off_once(method):
    assert ", ".join(ablations(ll.load_recipe(method))) == STAGES[method]


def test_only_that_stage_goes_and_options_stay():
    found = ablations(recipe := ll.load_recipe("fuzzy-gc-scnn", encoder=["a", "b"]))
    assert found["grabcut"].steps == recipe.steps[:3] + recipe.steps[5:]
    assert found["the other networks"].steps[-2].encoders == ("a",)
    twice = ll.make_recipe("gaussian", "equalize", "gaussian", "color-texture", "classifier")
    assert list(ablations(twice))[:3] == ["gaussian", "equalize", "gaussian (again)"]


def features_by_name(recipe):
    steps = recipe.unfitted_start()
    (values,) = run_steps((step.start({}) for step in steps), drawn_sample()).features.values()
    return dict(zip(steps[-1].feature_names(), np.ravel(values), strict=True))


@pytest.mark.parametrize(
    ("method", "stage", "gone", "changed"),
    [
        ("edge-color-texture", "edge rows", "edge", ""),
        ("edge-color-texture", "colour rows", "color", ""),
        ("edge-color-texture", "texture rows", "laws", ""),
        ("edge-color-texture", "the brightness band", "", "edge laws"),
        ("color-texture-svm", "colour statistics", "red green blue", ""),
        ("color-texture-svm", "GLCM", "glcm", ""),
        ("color-texture-svm", "NGTDM", "ngtdm", ""),
    ],
)
def test_a_switch_touches_only_its_own_features(method, stage, gone, changed):
    recipe = ll.load_recipe(method)
    whole, part = features_by_name(recipe), features_by_name(ablations(recipe)[stage])
    assert {name.split("_")[0] for name in whole.keys() - part.keys()} == set(gone.split())
    assert {name.split("_")[0] for name in part if part[name] != whole[name]} == set(
        changed.split()
    )


def test_one_comparison_tests_every_stage_against_the_whole(clinic, tmp_path, cli):
    (recipe := tmp_path / "r.toml").write_text(
        'steps = [{step = "color-texture", color = false}, {step = "classifier", balance = "none"}]'
    )
    command = "compare", clinic, "--out", tmp_path / "out", "--ablate", "--method"
    status, output, _ = cli(*command, recipe, "--baseline", recipe)
    assert status == 0 and "without GLCM" in output and "without NGTDM" in output
    assert "without colour" not in output and "Paired differences" in output
    status, _, message = cli(*command, "default")
    assert status == 2 and "--ablate needs a recipe with stages" in message
