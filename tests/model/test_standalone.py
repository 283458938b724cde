import json
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from draw import draw_lesion

import lesionlab as ll
from lesionlab.model.standalone import export

pytest.importorskip("onnx", reason="needs the export extra")

IMAGE = draw_lesion(4, size=(300, 400))[0]
MARGINS = (70, 20), (30, 110), (0, 0)
IMAGES = {
    "plain": IMAGE,
    "portrait": np.ascontiguousarray(IMAGE.swapaxes(0, 1)),
    "small": IMAGE[::3, ::3].copy(),
    "large": draw_lesion(5, size=(1000, 1500))[0],
    "black surround": np.pad(IMAGE, MARGINS)
    + np.random.default_rng(0).integers(9, size=(390, 540, 3), dtype=np.uint8),
    "white padding": np.pad(IMAGE, MARGINS, constant_values=255),
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    export(path := tmp_path_factory.mktemp("export") / "m.onnx")
    return onnxruntime.InferenceSession(path)


@pytest.mark.parametrize("name", IMAGES)
def test_the_graph_alone_gives_what_analyze_does(session, name):
    scores, mask = session.run(["scores", "mask"], {"image": IMAGES[name]})
    classes = json.loads(session.get_modelmeta().custom_metadata_map["classes"])
    result = ll.analyze(IMAGES[name], input_check=False)
    assert dict(zip(classes, scores, strict=True)) == pytest.approx(result.scores, abs=0.01)
    assert (mask & result.mask).sum() / (mask | result.mask).sum() > 0.95


def test_a_blank_pixel_gives_scores(session):
    scores, mask = session.run(None, {"image": np.zeros((1, 1, 3), np.uint8)})
    assert scores.sum() == pytest.approx(1) and mask.shape == (1, 1)


def test_a_model_of_several_steps_is_refused_by_name(tmp_path):
    stored = Path(__file__).with_name("version_1") / "two-networks.lesion"
    with pytest.raises(ll.LesionlabError, match="network > close-up"):
        export(tmp_path / "m.onnx", stored)
