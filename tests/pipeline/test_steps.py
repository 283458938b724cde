"""The contract that every registered step keeps."""

import json
from dataclasses import fields
from pkgutil import resolve_name

import numpy as np
import pytest

from lesionlab.pipeline.function_steps import drawn_sample
from lesionlab.pipeline.registry import all_steps

STEPS = {name: kind for name, kind in all_steps().items() if ".steps." in kind.__module__}


@pytest.mark.parametrize("name", STEPS)
def test_a_step_describes_itself_and_its_settings_survive_a_model_file(name):
    step = STEPS[name]()
    assert step.__doc__ and step.name == name and hash(step) == hash(STEPS[name]())
    stored = json.loads(json.dumps(step.settings()))
    assert (
        STEPS[name](**{k: tuple(v) if isinstance(v, list) else v for k, v in stored.items()})
        == step
    )
    known = {field.name for field in fields(drawn_sample())} | {"matrix"}
    assert step.needs() | step.provides() <= known
    if step.needs_torch:
        pytest.importorskip("torch", reason="needs the train extra")
    assert all(callable(resolve_name(path)) for path in (step.fitter, step.checker) if path)


@pytest.mark.parametrize("blank", [False, True])
@pytest.mark.parametrize("name", [name for name, kind in STEPS.items() if not kind().fitted])
def test_a_step_gives_what_it_says_repeats_and_leaves_its_input_alone(name, blank):
    step, results = STEPS[name](), []
    for _ in range(2):
        sample = drawn_sample()
        sample.mask = sample.mask if "mask" in step.needs() else None
        sample.image = image = np.full_like(sample.image, 128) if blank else sample.image
        before = image.copy()
        step.start({})(sample)
        assert np.array_equal(image, before)
        assert sample.image.dtype == np.uint8 and sample.image.shape[2] == 3
        assert all(len(getattr(sample, field)) for field in step.provides() - {"matrix"})
        numbers = [value.ravel() for value in sample.features.values()]
        assert sum(map(len, numbers)) == len(step.feature_names())
        maps = [np.ravel(m) for m in (sample.image, sample.mask, sample.region) if m is not None]
        results.append(np.concatenate([*maps, *numbers]))
    assert np.isfinite(results[0]).all() and np.array_equal(*results)
