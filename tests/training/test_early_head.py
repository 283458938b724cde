"""The head on the stage before the last, with tiny untrained networks."""

import os
import signal

import numpy as np
import pytest
from tiny import TINY

import lesionlab as ll
from lesionlab.pipeline.sample import Sample

pytest.importorskip("torch", reason="needs the train extra")

EARLY = TINY | {"network.early_head": True}


def seen(model, path):
    image = ll.read_image(path).image
    model.raw_scores(sample := Sample(image, image.shape[:2]))
    return sample


@pytest.fixture(scope="module")
def early(halves):
    return ll.train(halves[0], epochs=20, options=EARLY, device="cpu")


def test_what_it_adds_to_the_scores_tells_the_classes_apart(halves):
    still = {"network.learning_rate": 1e-12}
    without, with_it = (
        ll.train(halves[0], epochs=20, options=options | still) for options in (TINY, EARLY)
    )
    table = halves[1].table
    added = [seen(with_it, path).scores - seen(without, path).scores for path in table["path"]]
    assert np.mean(np.array(with_it.classes)[np.argmax(added, axis=1)] == table["label"]) > 0.7


def test_the_evidence_still_averages_to_the_scores(early, sample):
    found = seen(early, sample)
    assert found.evidence.mean(axis=(1, 2)) == pytest.approx(found.scores, abs=1e-3)


def test_fine_tuning_inherits_it(early, halves, sample):
    still = {"network.learning_rate": 1e-9, "network.frozen_stride": 32, "network.pretrained": True}
    data = ll.Dataset(halves[1].table.assign(split=""))
    tuned = ll.train(data, from_model=early, epochs=1, options=still)
    before = seen(early, sample).scores
    assert seen(tuned, sample).scores == pytest.approx(before, abs=0.05 * float(np.ptp(before)))


def test_a_new_class_silences_it(early, halves):
    import onnx

    def largest_weight(model):
        stored = onnx.load_model_from_string(model.parts["steps/0/network"]).graph.initializer
        (weight,) = (tensor for tensor in stored if tensor.name == "early_head.weight")
        return np.abs(onnx.numpy_helper.to_array(weight)).max()

    table = halves[1].table.assign(split="").replace({"label": {early.classes[0]: "new"}})
    tuned = ll.train(ll.Dataset(table), from_model=early, epochs=1)
    assert largest_weight(early) > 0 == largest_weight(tuned)


def test_an_interrupted_run_leaves_it_out(halves, sample):
    def interrupt(phase, done, _):
        if phase.startswith("Training") and not stopped:
            stopped.append(done)
            os.kill(os.getpid(), signal.SIGINT)

    scores = []
    for options in (TINY, EARLY):
        stopped = []
        model = ll.train(halves[0], epochs=20, options=options, device="cpu", progress=interrupt)
        scores.append(seen(model, sample).scores)
    assert scores[1] == pytest.approx(scores[0], abs=1e-4)
