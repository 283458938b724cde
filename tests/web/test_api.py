import io
import json
import mimetypes
import shutil
import socket
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import lesionlab as ll
from lesionlab.web import guard
from lesionlab.web.app import create_app


@pytest.fixture(scope="module")
def client():
    return TestClient(create_app([ll.load_model()]), base_url="http://127.0.0.1:8000")


def test_api_command_and_python_give_the_same_row(client, cli, sample, tmp_path):
    files = [("images", ("a.jpg", sample.read_bytes())), ("images", (str(sample), b"text"))]
    good, bad = client.post("/api/analyze", files=files).json()
    cli("analyze", sample, "--out", tmp_path)
    row = (
        pd.read_csv(
            tmp_path / "results.csv",
            converters={name: float for name in good if name.startswith("p_")},
            keep_default_na=False,
        )
        .iloc[0]
        .to_dict()
    )
    assert list(good) == list(bad) == list(row)
    names = {"image": "", "mask": ""}
    assert good | names == row | names == ll.analyze(sample).row() | names
    assert (bad["status"], bad["p_MEL"]) == ("unreadable", None)


def test_an_uploads_name_is_never_opened_or_followed(client, sample):
    files = [
        ("images", (str(sample), b"text")),
        ("images", ("../../=1+1.jpg", sample.read_bytes())),
    ]
    cards = [
        row["card"]
        for row in client.post("/api/analyze", files=files, data={"detail": "card"}).json()
    ]
    assert cards[0]["picture"] == ""
    assert zipfile.ZipFile(
        io.BytesIO(client.post("/api/download/masks", json=cards).content)
    ).namelist() == ["masks/=1+1_segmentation.png"]


def test_a_drawn_outline_and_scale(client, sample):
    square = {"outline": "[[100, 100], [199, 100], [199, 199], [100, 199]]", "mm_per_pixel": 0.1}
    assert (
        client.post("/api/analyze", files={"images": sample.read_bytes()}, data=square).json()[0][
            "area_mm2"
        ]
        == 100
    )
    assert (
        client.post("/api/analyze", files={"images": b"x"}, data={"outline": "[[1]]"}).status_code
        == 422
    )


@pytest.mark.parametrize(
    "headers",
    [
        {"host": "example.test"},
        {"origin": "http://example.test"},
        {"origin": "null"},
        {"origin": "http://127.0.0.1:9"},
    ],
)
def test_foreign_hosts_and_origins_are_rejected(client, headers):
    assert client.get("/", headers={"origin": "http://127.0.0.1:8000"}).status_code == 200
    assert client.get("/", headers=headers).status_code == 403


def test_large_uploads_get_413_with_or_without_a_stated_length(client, monkeypatch):
    monkeypatch.setattr(guard, "MAX_REQUEST_BYTES", 1000)
    assert client.post("/api/analyze", files={"images": bytes(2000)}).status_code == 413
    chunked = {
        "content": iter([bytes(2000)]),
        "headers": {"content-type": "multipart/form-data; boundary=b"},
    }
    assert client.post("/api/analyze", **chunked).status_code == 413


def test_a_busy_port_gets_a_sentence(cli):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        status, _, messages = cli("serve", "--port", busy.getsockname()[1])
    assert status == 2 and "is busy" in messages


def test_the_published_description_is_current(client):
    published = json.loads((Path(__file__).parents[2] / "docs/openapi.json").read_text())
    served = client.get("/openapi.json").json()
    assert {path: list(item) for path, item in published["paths"].items()} == {
        path: list(item) for path, item in served["paths"].items()
    }
    assert {
        name: list(s["properties"])
        for name, s in published["components"]["schemas"].items()
        if "Error" not in name
    } == {
        name: list(s["properties"])
        for name, s in served["components"]["schemas"].items()
        if "Error" not in name
    }
    assert client.get("/docs").status_code == 404


def test_a_scribble_of_20000_points_is_quick(client, sample):
    zigzag = np.column_stack([np.random.default_rng(0).uniform(0, 599, 20_000), [0, 449] * 10_000])
    started = time.process_time()
    answer = client.post(
        "/api/analyze",
        files={"images": sample.read_bytes()},
        data={"outline": json.dumps(zigzag.round(1).tolist())},
    )
    assert answer.json()[0]["area_px"] > 250_000 and time.process_time() - started < 5


@pytest.mark.parametrize(
    "outline", [[[5, 5]] * 3, [[0, 0], [50, 50], [99, 99]], [[-9, 0]] * 20_001]
)
def test_an_outline_that_encloses_nothing_is_refused(client, sample, outline):
    sent = {"files": {"images": sample.read_bytes()}, "data": {"outline": json.dumps(outline)}}
    assert client.post("/api/analyze", **sent).status_code == 422


def test_scripts_are_served_as_scripts_whatever_windows_says():
    mimetypes.add_type("text/plain", ".js")  # as some programs set it in the registry
    client = TestClient(create_app([ll.load_model()]), base_url="http://127.0.0.1")
    assert client.get("/static/page.js").headers["content-type"].startswith("text/javascript")


def test_only_a_persons_masks_are_the_truth_when_unzipped_beside_their_images(client, photos):
    cards = [
        client.post(
            "/api/analyze",
            files={"images": (name, (photos / name).read_bytes())},
            data={"detail": "card", **drawn},
        ).json()[0]["card"]
        for name, drawn in (("a.jpg", {}), ("b.PNG", {"outline": "[[0,0],[9,0],[9,9],[0,9]]"}))
    ]
    shutil.rmtree(photos / "sub")
    archive = client.post("/api/download/masks", json=cards).content
    zipfile.ZipFile(io.BytesIO(archive)).extractall(photos)
    assert len(list((photos / "masks").rglob("*.png"))) == 2
    (truth,) = filter(None, ll.load_dataset(photos).table["mask"])
    assert truth.endswith("b_segmentation.png") and ll.read_mask(truth).sum() == 100
