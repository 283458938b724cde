import numpy as np
import pytest
from tiny import TINY

import lesionlab as ll

pytest.importorskip("timm")

import onnx

from lesionlab.training.networks import quantising, retaining

RELU = TINY | {"network.encoder": "test_resnet"}


def operations(model):
    graph = onnx.load_model_from_string(model.parts["steps/0/network"]).graph
    return {node.op_type for node in graph.node}, graph


@pytest.fixture(scope="module")
def small(halves):
    return ll.train(halves[0], epochs=12, options=RELU, int8=True)


@pytest.fixture(scope="module")
def new(halves):
    data = halves[1].subset(np.ones(len(halves[1]), bool))
    data.table["split"] = ""
    return data


def test_an_int8_model_scores_as_its_floats_do_and_cannot_saturate(small, new, tmp_path):
    kinds, graph = operations(small)
    assert small.recipe.steps[0].int8 and "QuantizeLinear" in kinds
    weights = [onnx.numpy_helper.to_array(tensor) for tensor in graph.initializer]
    assert max(abs(w.astype(int)).max() for w in weights if w.dtype == np.int8) == 64
    floats = {tensor.name for tensor in graph.initializer if tensor.data_type == tensor.FLOAT}
    unquantised = [node.input[1] in floats for node in graph.node if node.op_type == "Conv"]
    assert unquantised[:4] == [True, True, True, False]
    small.save(tmp_path / "m.lesion")
    floats = ll.Model(
        small.manifest, small.parts | {"steps/0/network": small.parts["steps/0/weights"]}
    )
    ours, theirs = (
        np.array([r.unchecked_scores for r in ll.analyze(list(new.table["path"]), model)])
        for model in (tmp_path / "m.lesion", floats)
    )
    assert 0 < np.abs(ours - theirs).mean() < 0.03
    ll.export(tmp_path / "m.onnx", small)


def test_a_worse_int8_network_is_refused_and_from_reads_the_floats(small, new, monkeypatch, caplog):
    quantise = quantising.quantise
    grey = [np.full((64, 96, 3), 120, np.uint8)]  # on which the ranges come out far too narrow
    monkeypatch.setattr(quantising, "quantise", lambda graph, _: quantise(graph, grey))
    tuned = ll.train(new, from_model=small, epochs=1)
    assert "int8 network is refused" in caplog.text
    assert not tuned.recipe.steps[0].int8 and "QuantizeLinear" not in operations(tuned)[0]


def test_another_encoder_learns_from_a_model_and_keeps_its_holdout(small, halves):
    options = {"network.pretrained": False, "network.learning_rate": 0.005}
    taught = ll.train(
        halves[0], from_model=small, encoder="test_efficientnet", epochs=1, options=options
    )
    assert taught.recipe.steps[0].encoder == "test_efficientnet"
    assert np.array_equal(taught.learned, small.learned)


def test_a_distilled_encoder_learns_the_old_ones_feature_maps(small, halves, monkeypatch):
    errors, hint_loss = [], retaining.DistillingTask.hint_loss

    def watched(*arguments):
        errors.append((loss := hint_loss(*arguments)).item())
        return loss

    monkeypatch.setattr(retaining.DistillingTask, "hint_loss", watched)
    options = {"network.pretrained": False, "network.learning_rate": 0.01, "network.batch_size": 8}
    taught = ll.train(
        halves[0], from_model=small, encoder="test_efficientnet", epochs=4, options=options
    )
    assert errors[-1] < 0.7 < 1 < errors[0]  # a constant guess has an error of 1
    assert not any("hint" in tensor.name for tensor in operations(taught)[1].initializer)
