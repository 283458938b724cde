"""Healthy skin and rashes among the classes. The pictures of both are drawn."""

import shutil
from importlib.util import find_spec

import cv2
import numpy as np
import onnxruntime
import pytest
from draw import draw_lesion, noise
from PIL import Image
from tiny import TINY

import lesionlab as ll
from lesionlab.core.lesion_free import usually_lesion_free
from lesionlab.model.lesion_free import withhold_outline
from lesionlab.pipeline.function_steps import drawn_sample

SIZE = (96, 128)
OUTLINING = ll.make_recipe(
    {"step": "resize", "size": SIZE}, "otsu", "color-texture", {"step": "classifier"}
)
needs_torch = pytest.mark.skipif(not find_spec("torch"), reason="needs the train extra")


def draw(kind, seed):
    if kind == "melanoma":
        return draw_lesion(seed, kind, SIZE)
    rng = np.random.default_rng(seed)
    image = (
        rng.normal((222, 172, 165), 5) + 5 * sum(noise(rng, SIZE, n) for n in (2, 30))[..., None]
    )
    for _ in range(14 * (kind == "acne")):
        cv2.circle(image, rng.integers(8, SIZE[::-1]).tolist(), 5, (190, 70, 80), -1)
    return image.clip(0, 255).astype(np.uint8), None


@pytest.fixture(scope="module")
def skin(tmp_path_factory):
    """A table of 20 images a class, in which only the melanomas have masks."""
    folder, rows = tmp_path_factory.mktemp("skin"), ["image,diagnosis,patient_id"]
    for number in range(60):
        image, mask = draw(kind := ("healthy", "acne", "melanoma")[number % 3], number)
        Image.fromarray(image).save(folder / f"{number}.png")
        if mask is not None:
            Image.fromarray(mask).save(folder / f"{number}_segmentation.png")
        rows.append(f"{number}.png,{kind},P{number}")
    (folder / "labels.csv").write_text("\n".join(rows))
    return folder


def renamed(folder):
    """With a name for healthy skin that lesionlab does not know."""
    return ll.Dataset(ll.load_dataset(folder).table.replace({"label": {"healthy": "gesund"}}))


def assert_outlines_only_lesions(model):
    for kind in model.classes[:2]:
        result = ll.analyze(image := draw(kind, 100)[0], model)
        assert (result.status, result.prediction) == ("ok", kind)
        assert result.mask is None and not result.measurements and "no single" in result.reason
        outlined = ll.segment(image, model=model)
        assert outlined.status == "ok" and outlined.mask is None
    result = ll.analyze(draw("melanoma", 100)[0], model)
    assert result.prediction == "melanoma" and result.mask.any() and result.measurements


def test_names_that_mean_no_single_lesion():
    six = ["acne", "benign", "eczema", "healthy", "malignant", "psoriasis"]
    assert usually_lesion_free(six) == ["acne", "eczema", "healthy", "psoriasis"]
    assert not usually_lesion_free(["lichen planus-like keratosis", "eczema or lymphoma", "normal"])


def test_an_algorithm_invents_no_outline_and_a_stored_model_remembers(skin, tmp_path):
    ll.train(skin, OUTLINING, out=tmp_path / "m.lesion")
    assert ll.model_card(tmp_path / "m.lesion")["lesion_free"] == ["acne", "healthy"]
    assert_outlines_only_lesions(model := ll.load_model(tmp_path / "m.lesion"))
    # The outline goes with the prediction, which a prior or --classes can move.
    assert ll.analyze(draw("acne", 100)[0], model, classes=["melanoma", "acne"]).mask is None
    only = {"acne": 0, "healthy": 1, "melanoma": 0}
    assert ll.analyze(draw("melanoma", 100)[0], model, prior=only).mask is None
    model.manifest["lesion_free"] = []  # as an older file is migrated
    older = ll.Model(model.manifest, model.parts)
    assert ll.analyze(draw("healthy", 100)[0], older, input_check=False).mask.any()


def test_masks_outrank_names_and_the_option_outranks_both(skin, tmp_path, cli):
    shutil.copytree(skin, folder := tmp_path / "data")
    Image.fromarray(draw("melanoma", 0)[1]).save(folder / "1_segmentation.png")  # of acne
    Image.new("L", SIZE[::-1]).save(folder / "0_segmentation.png")
    assert ll.train(folder, OUTLINING).lesion_free == ["healthy"]
    assert ll.train(renamed(folder), OUTLINING).lesion_free == ["gesund"]
    command = "train", folder, "--method", "color-texture-svm", "--out", tmp_path / "m.lesion"
    status, _, message = cli(*command, "--lesion-free", "eczema")
    assert status == 2 and "--lesion-free names eczema" in message
    assert cli(*command, "--lesion-free", "Acne")[0] == 0
    assert ll.load_model(tmp_path / "m.lesion").lesion_free == ["acne"]


def test_a_model_that_knows_bare_skin_needs_no_lesion():
    sample = drawn_sample()
    sample.sees_lesion = False
    withhold_outline(sample, "benign", [])
    assert sample.mask.max() > 0 and not sample.lesion_free
    withhold_outline(sample, "benign", ["healthy"])
    assert sample.mask.max() < 0 and sample.lesion_free


@needs_torch
def test_a_network_neither_refuses_nor_outlines_them_also_once_exported(skin, tmp_path):
    model = ll.train(renamed(skin), epochs=20, options=TINY)
    assert model.lesion_free == ["acne", "gesund"]  # by its name, and by what the network sees
    assert_outlines_only_lesions(model)
    ll.export(tmp_path / "m.onnx", model)
    session = onnxruntime.InferenceSession(tmp_path / "m.onnx")
    for kind in ("healthy", "acne", "melanoma"):
        (mask,) = session.run(["mask"], {"image": draw(kind, 100)[0]})
        assert mask.any() == (kind == "melanoma")
