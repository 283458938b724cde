"""Every equation and algorithm in a methods page's table is run by that page's recipe."""

import inspect
import re
import sys
from pathlib import Path

import pytest

import lesionlab as ll
from lesionlab.pipeline.function_steps import drawn_sample
from lesionlab.pipeline.runner import run_steps

PAGES = Path(__file__).parents[2] / "docs" / "methods"


def functions_of(thing):
    if not inspect.isclass(thing):
        return [thing]
    return [f for name, f in vars(thing).items() if inspect.isfunction(f) and name[0] != "_"]


@pytest.mark.parametrize(
    "method", ["edge-color-texture", "color-texture-svm", "fuzzy-gc-scnn", "neutrosophic-cnn"]
)
def test_a_recipe_reaches_each_equation_on_its_page(method):
    page = (PAGES / f"{method}.md").read_text()
    rows = "".join(re.findall(r"^\| (?:Eq\.|Algorithm|\d\.\d|Table [23]).*", page, re.MULTILINE))
    named = re.findall(r"`(preprocessing|segmentation|features)\.(\w+)`", rows)
    actions = [step.start({}) for step in ll.load_recipe(method).steps if not step.fitted]
    called = set()
    # This thread alone: cProfile keeps one call stack for all threads, and can lose calls.
    sys.setprofile(lambda frame, *_: called.add(frame.f_code))
    try:
        run_steps(actions, drawn_sample())
    finally:
        sys.setprofile(None)
    missed = [
        function.__qualname__
        for package, name in named
        for function in functions_of(getattr(getattr(ll, package), name))
        if function.__code__ not in called
    ]
    assert len(named) >= 3 and not missed
