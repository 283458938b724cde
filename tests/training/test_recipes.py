import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lesionlab import LesionlabError
from lesionlab.pipeline.recipe_files import load_recipe
from lesionlab.pipeline.registry import all_steps


@pytest.mark.parametrize(
    ("method", "options", "message"),
    [
        ("defualt", {}, "one of color-texture-svm, default"),
        ("default", {"net.size": 1}, "a step of default: network"),
        ("default", {"network.rate": 1}, "it has optimizer, learning_rate"),
        ("default", {"network.optimizer": "lion"}, "'adagrad'"),
        ("default", {"network.learning_rate": -1}, "greater than 0"),
        ("color-texture-svm:best", {}, "'quadratic-svm'"),
        (
            "edge-color-texture",
            {f"edge-color-texture.{n}": False for n in ("edge", "color", "texture")},
            "switch one on",
        ),
    ],
)
def test_mistakes_show_the_valid_choices(method, options, message):
    with pytest.raises(LesionlabError, match=message):
        load_recipe(method, options)


def test_a_wrong_order_names_the_steps_that_would_mend_it(tmp_path):
    (tmp_path / "r.toml").write_text('steps = [{step = "classifier"}, {step = "color-texture"}]')
    with pytest.raises(LesionlabError, match=r"classifier needs features.*color-texture"):
        load_recipe(tmp_path / "r.toml")


def test_presets_options_and_encoders():
    assert load_recipe("fine-knn").steps[-1].preset == "fine-knn"
    assert [step.name for step in load_recipe("neutrosophic-cnn:mlp").steps[-2:]] == [
        "neutrosophic",
        "classifier",
    ]
    assert load_recipe("default", {"network.size": [64, 96]}).input_size() == (64, 96)
    assert load_recipe("fuzzy-gc-scnn", encoder=["a", "b"]).steps[-2].encoders == ("a", "b")


values = st.sampled_from([1, -1, 0.5, "x", True, [], [64, 64], ["a"]])
entries = st.tuples(
    st.sampled_from([*all_steps(), "x"]),
    st.dictionaries(st.sampled_from(["size", "preset", "dropout", "x"]), values, max_size=1),
)


@given(st.lists(entries, max_size=3), st.text(max_size=3))
def test_any_file_gives_a_recipe_or_a_sentence(tmp_path_factory, steps, tail):
    lines = [
        f'[[steps]]\nstep = "{name}"\n'
        + "".join(f"{k} = {json.dumps(v)}\n" for k, v in given.items())
        for name, given in steps
    ]
    (path := tmp_path_factory.getbasetemp() / "r.toml").write_text(
        "".join(lines) + tail, encoding="utf-8"
    )
    try:
        assert "scores" in load_recipe(path).provides()
    except LesionlabError as error:
        assert "r.toml" in str(error)
