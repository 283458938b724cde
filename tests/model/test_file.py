import io
import json
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lesionlab as ll
from lesionlab.model import file
from lesionlab.runtime.graph import Graph


def rewritten(source, target, **members):
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(target, "w") as new:
        for name in old.namelist():
            new.writestr(name, members.get(name.partition(".")[0], old.read(name)))
    return target


def test_a_saved_copy_scores_alike(svm_file, sample, tmp_path):
    ll.load_model(svm_file).save(tmp_path / "copy.lesion")
    assert (
        ll.analyze(sample, tmp_path / "copy.lesion").unchecked_scores
        == ll.analyze(sample, svm_file).unchecked_scores
    )


def test_no_paths_or_ids_are_stored_and_kept_vectors_are_declared(svm_file, clinic):
    content = svm_file.read_bytes()
    assert not any(secret.encode() in content for secret in (clinic.name, "synthetic_0", '"P00'))
    assert any("feature vectors" in limit for limit in ll.model_card(svm_file)["limits"])


@pytest.mark.parametrize("name", ["bundled", "fast"])
def test_a_shipped_model(name):
    card = ll.model_card(name)
    assert card["classes"] == ["MEL", "NV", "BCC", "AKIEC", "BKL", "DF", "VASC", "SCC"]
    assert (card["licence"], card["flag"]["concerning"]) == (
        "CC BY-NC 4.0",
        ["MEL", "BCC", "AKIEC", "SCC"],
    )
    assert file.SHIPPED[name].stat().st_size <= 25_000_000
    assert b"site-packages" not in file.SHIPPED[name].read_bytes()


def test_a_newer_format_asks_for_an_upgrade(svm_file, tmp_path):
    newer = rewritten(svm_file, tmp_path / "m.lesion", manifest=json.dumps({"format_version": 99}))
    with pytest.raises(ll.LesionlabError, match="upgrade lesionlab"):
        ll.load_model(newer)


def test_pickles_are_never_loaded(svm_file, tmp_path):
    np.save(pickled := io.BytesIO(), np.array([{}], dtype=object), allow_pickle=True)
    with pytest.raises(ll.LesionlabError, match="damaged"):
        ll.load_model(rewritten(svm_file, tmp_path / "m.lesion", fingerprints=pickled.getvalue()))


def test_a_graph_cannot_read_another_file(tmp_path, monkeypatch):
    onnx = pytest.importorskip("onnx")
    monkeypatch.chdir(tmp_path)
    model = onnx.parser.parse_model(
        '<ir_version: 9, opset_import: ["" : 18]>'
        "g (float[1,2] x) => (float[1,2] y) { y = Add(x, w) }"
    )
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.float32([1, 2]), "w"))
    assert Graph(model.SerializeToString())(np.float32([0, 0]))["y"].tolist() == [1, 2]
    onnx.save(model, "g.onnx", save_as_external_data=True, location="other", size_threshold=0)
    with pytest.raises(Exception, match="ONNXRuntimeError"):
        Graph((tmp_path / "g.onnx").read_bytes())


def test_size_limit(svm_file, monkeypatch):
    monkeypatch.setattr(file, "MAX_MODEL_BYTES", 1000)
    with pytest.raises(ll.LesionlabError, match="limit"):
        ll.load_model(svm_file)


@given(st.floats(0, 0.999), st.booleans())
def test_damage_is_noticed_or_harmless(svm_file, tmp_path_factory, place, truncate):
    content = bytearray(svm_file.read_bytes())
    content[int(place * len(content))] ^= 0x55
    (path := tmp_path_factory.getbasetemp() / "m.lesion").write_bytes(
        content[: int(place * len(content))] if truncate else content
    )
    try:
        assert ll.load_model(path).digest == ll.load_model(svm_file).digest
    except ll.LesionlabError as error:
        assert "m.lesion" in str(error)


@given(st.data(), st.sampled_from([None, "x", [], {}, -1, [[1]]]))
def test_a_wrong_manifest_value_gives_scores_or_a_sentence(
    svm_file, sample, tmp_path_factory, data, value
):
    manifest = parent = file.read_manifest(svm_file)
    key = data.draw(st.sampled_from(sorted(manifest)))
    if isinstance(parent[key], dict) and parent[key]:
        parent, key = parent[key], data.draw(st.sampled_from(sorted(parent[key])))
    parent[key] = value
    path = rewritten(
        svm_file, tmp_path_factory.getbasetemp() / "m.lesion", manifest=json.dumps(manifest)
    )
    try:
        assert ll.model_card(path) and len(ll.analyze(sample, path).unchecked_scores) == 3
    except ll.LesionlabError as error:
        assert "m.lesion" in str(error)


def test_a_failed_save_leaves_the_earlier_model(svm_file, tmp_path):
    model = ll.load_model(svm_file)
    model.save(path := tmp_path / "m.lesion")
    model.parts["bad"] = np.array([{}], dtype=object)
    with pytest.raises(ValueError, match="pickle"):
        model.save(path)
    assert path.read_bytes() == svm_file.read_bytes() and len(list(tmp_path.iterdir())) == 1
