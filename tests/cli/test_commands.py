import json
import os
import shutil
import subprocess
import sys
from unittest.mock import Mock

import pytest
from PIL import Image

import lesionlab as ll
from lesionlab.runtime.graph import Graph
from lesionlab.training import fitting


def test_exit_statuses_of_analyze(cli, photos):
    Image.new("RGB", (64, 64)).save(photos / "black.png")
    status, out, _ = cli("analyze", photos)
    assert status == 0 and "unsuitable" in out and "MEL (melanoma)" in out and "safe" not in out
    (photos / "empty.jpg").touch()
    assert cli("analyze", photos)[0] == 1
    assert cli("analyze", photos / "empty.jpg")[0] == 2


def test_info(cli):
    card = json.loads(cli("info", "--json")[1])
    assert card["network"].startswith("tf_efficientnet") and card["input_size"] == [224, 288]
    assert "dark skin" in cli("info")[1] and "fuzzy-gc-scnn" in cli("info", "--methods")[1]
    assert cli("--version")[1] == f"lesionlab {ll.__version__}\n"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("analyze nowhere.jpg", "nowhere.jpg does not exist"),
        ("analyze empty", "empty holds no images"),
        ("analyze one --model bad.lesion", "bad.lesion is damaged"),
        ("analyze one --out bad.lesion", "is a file"),
        ("analyze one --prior flat", "equal, training"),
        ("analyze one --device tpu", "no device 'tpu'"),
        ("analyze one --mm-per-pixel 0", "positive"),
        ("info bad.lesion", "bad.lesion is damaged"),
        (
            "segment one --algorithm magic --out o",
            "choose from borders, grabcut, neutrosophic, otsu, skin",
        ),
        ("features one --set magic --out f.csv", "choose from"),
        ("train one --method fine-knn --out m.lesion", "only the class x"),
        (
            "train small --method fine-knn --out m.lesion",
            "Too few patients or lesions to split in class y",
        ),
        ("train small --method fine-knn --out m.lesion --concerning z", "the classes are x, y"),
        ("train small --out m.lesion --time-limit soon", "90s, 10m"),
        ("train small --out m.lesion --time-limit 1m --epochs 2", "not both"),
        ("train small --out m.lesion", "needs the train extra"),
        ("evaluate small --out o", "--map"),
        ("evaluate small --out o --by ward", "is no column"),
        (
            "compare small --method fine-knn --option network.size=3 --out o",
            "No method has the step",
        ),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_nothing(
    cli, photos, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fitting, "find_spec", lambda _: None)
    for folder in ("one/x", "small/x"):
        shutil.copytree(photos, folder)
    for folder in ("empty", "small/y"):
        (tmp_path / folder).mkdir()
    Image.effect_noise((64, 64), 40).save("small/y/a.png")
    (tmp_path / "bad.lesion").write_text("text")
    before = set(tmp_path.iterdir())
    status, _, messages = cli(*command.split())
    assert status == 2 and message in messages.split("Error: ")[-1].splitlines()[0]
    assert set(tmp_path.iterdir()) == before


def test_analyze_imports_nothing_heavy(sample):
    command = [sys.executable, "-X", "importtime", "-m", "lesionlab", "analyze", sample]
    imported = {
        line.rpartition("| ")[2].strip()
        for line in subprocess.run(
            command, capture_output=True, text=True, check=True
        ).stderr.splitlines()
    }
    assert "onnxruntime" in imported
    assert not imported & {"torch", "pandas", "sklearn", "scipy", "numba", "matplotlib", "pydantic"}


def test_redirected_output_takes_any_name_under_a_windows_code_page(photos):
    (photos / "a.jpg").rename(photos / "Łukasz_1.jpg")
    done = subprocess.run(
        [sys.executable, "-m", "lesionlab", "analyze", photos],
        capture_output=True,
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
    )
    assert done.returncode == 0 and "Łukasz_1.jpg" in done.stdout.decode()


def test_the_first_command_warns_of_nothing(sample, tmp_path):
    command = [sys.executable, "-m", "lesionlab", "analyze", sample, "--out", tmp_path]
    assert b"Warning" not in subprocess.run(command, capture_output=True, check=True).stderr


def test_telemetry_is_turned_off_even_if_onnx_runtime_came_first(monkeypatch):
    import onnxruntime

    monkeypatch.setattr(onnxruntime, "disable_telemetry_events", turn_off := Mock())
    with pytest.raises(Exception, match=r"(?i)protobuf"):
        Graph(b"no graph")
    assert turn_off.called
