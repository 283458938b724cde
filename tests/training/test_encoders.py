"""Transformers and frozen encoders, tiny and untrained."""

import os
import subprocess
import sys

import numpy as np
import pytest
from tiny import TINY

import lesionlab as ll

pytest.importorskip("torch", reason="needs the train extra")

VIT = TINY | {"network.encoder": "test_vit", "network.learning_rate": 0.002}


@pytest.fixture(scope="module")
def transformer(halves):
    return ll.train(halves[0], epochs=15, options=VIT)


def test_a_transformer_scores_outlines_and_gives_a_heatmap(transformer, halves, sample):
    found = ll.evaluate(transformer, halves[1])
    assert found.macro_auc > 0.85 and found.jaccard > 0.5
    assert ll.analyze(sample, transformer, input_check=False).heatmap().shape == (8, 12)


def test_a_transformer_is_inherited_whole(transformer, halves, sample):
    still = {"network.learning_rate": 1e-12}
    tuned = ll.train(halves[0], from_model=transformer, epochs=1, options=still)
    before, after = (
        ll.extract_features(sample, "embedding", model=model).iloc[0, 3:].to_numpy(float)
        for model in (transformer, tuned)
    )
    assert np.corrcoef(before, after)[0, 1] > 0.999


def test_a_weight_without_a_match_is_an_error(transformer, halves):
    renamed = transformer.parts["steps/0/network"].replace(b"blocks.1.mlp.fc1", b"blocks.1.mlp.fcX")
    base = ll.Model(transformer.manifest, transformer.parts | {"steps/0/network": renamed})
    with pytest.raises(ll.LesionlabError, match=r"no weights for encoder\.blocks\.1\.mlp\.fc1"):
        ll.train(halves[0], from_model=base, epochs=1)


def test_a_linear_probe_runs_its_encoder_once_for_all_folds(halves, monkeypatch):
    from lesionlab.training.networks import frozen_encoder

    exports, export = [], frozen_encoder.export
    monkeypatch.setattr(frozen_encoder, "export", lambda *a: exports.append(1) or export(*a))
    options = {
        "frozen-encoder.encoder": "test_vit",
        "frozen-encoder.pretrained": False,
        "frozen-encoder.size": [64, 96],
    }
    found = ll.compare(halves[0], ["linear-probe"], folds=3, options=options)
    assert found.rows[0]["macro_auc"] > 0.8 and len(exports) == 1


def test_vgg_carries_no_dense_layers():
    import torch

    from lesionlab.training.networks.encoders import create_encoder

    with torch.device("meta"):
        encoder, _ = create_encoder("vgg19.tv_in1k", pretrained=False, drop_path=0)
        assert encoder.forward_features(torch.zeros(1, 3, 64, 64)).shape == (1, 512, 2, 2)
    assert sum(weight.numel() for weight in encoder.parameters()) == 20_024_384


def test_a_hub_timeout_of_years_is_cut_to_what_a_socket_can_wait():
    script = "from lesionlab.training.networks.encoders import hub; print(hub.HF_HUB_ETAG_TIMEOUT)"
    settings = os.environ | {"HF_HUB_ETAG_TIMEOUT": "1500000000"}
    assert int(subprocess.check_output([sys.executable, "-c", script], env=settings)) < 2**31 / 1000
