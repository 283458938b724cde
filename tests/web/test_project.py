"""Projects, through the API."""

import errno
import hashlib
import io
import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import threading
from contextlib import ExitStack

import httpx
import pandas as pd
import pytest
from fastapi.testclient import TestClient

import lesionlab as ll
from lesionlab.web.app import create_app


class Tab:
    """Edits as the page does, from what it last read."""

    def __init__(self, client):
        self.client = client
        self.read()

    def read(self):
        answer = self.client.get("/api/project").json()
        self.records, self.notices = dict(answer["records"]), answer["notices"]
        return self.records

    def edit(self, image, **after):
        sent = {"image": image, "before": self.records.get(image, {}), "after": after}
        answer = self.client.post("/api/project/edit", json=sent)
        if answer.is_success:
            self.records[image] = answer.json()["record"]
        return answer

    def outline(self, image, side):
        points = [[0, 0], [side - 1, 0], [side - 1, side - 1], [0, side - 1]]
        sent = {"image": image, "stroke": json.dumps({"tool": "outline", "points": points})}
        mask = self.client.post("/api/stroke", data=sent).json()["mask"]
        return self.edit(image, mask=mask, outline_source="person")


@pytest.fixture
def open_tab(bundled):
    def opened(folder):
        return Tab(TestClient(create_app([bundled], project=folder), base_url="http://127.0.0.1"))

    return opened


def contents(folder):
    return {
        path: hashlib.sha1(path.read_bytes()).digest()
        for path in folder.rglob("*")
        if path.suffix.lower() in (".jpg", ".png")
    }


def saved(folder):
    return pd.read_csv(folder / "labels.csv", dtype=str, keep_default_na=False).set_index("image")


def test_what_a_project_writes_is_a_data_set(open_tab, clinic, tmp_path, cli):
    folder = shutil.copytree(clinic / "images", tmp_path / "project")
    truth, images, tab = pd.read_csv(clinic / "labels.csv")[:36], contents(folder), open_tab(folder)
    for image, diagnosis, patient, _ in truth.to_numpy():
        cells = {"patient_id": patient, "lesion_id": image[-7:-4], "date": "2024-03-01"}
        assert tab.edit(image, diagnosis=diagnosis, diagnosis_source="person", **cells).is_success
    tab.edit("synthetic_000.jpg", notes='two\nlines, "quoted"; é', mm_per_pixel="0.05")
    for side in (10, 20):
        tab.outline("synthetic_001.jpg", side)
    data = ll.load_dataset(folder).table
    assert list(data["patient"]) == [*truth["patient_id"], *[""] * 36]
    assert list(data["label"] != "") == [True] * 36 + [False] * 36
    assert [int(ll.read_mask(mask).sum()) for mask in data["mask"] if mask] == [400]
    assert len(list((folder / "masks").rglob("*.png"))) == 1
    assert open_tab(folder).records["synthetic_000.jpg"]["notes"] == 'two\nlines, "quoted"; é'
    assert images.items() <= contents(folder).items()
    model, split = tmp_path / "m.lesion", tmp_path / "split.csv"
    for command in (
        ["audit", folder, "--out", tmp_path / "audit"],
        ["split", folder, "--test", 0.3, "--out", split],
        ["train", folder, "--split", split, "--method", "color-texture-svm", "--out", model],
        ["evaluate", folder, "--split", split, "--model", model, "--out", tmp_path / "scores"],
    ):
        status, _, messages = cli(*command)
        assert status == 0, messages


def test_a_folders_own_table_and_masks_are_kept(open_tab, clinic, tmp_path):
    folder = shutil.copytree(clinic, tmp_path / "project")
    table = pd.read_csv(folder / "labels.csv").rename(columns={"diagnosis": "Dx"})
    table.to_csv(folder / "labels.csv", sep=";", index=False)
    files, tab, image = contents(folder), open_tab(folder), "images/synthetic_001.jpg"
    own_mask = "masks/synthetic_001_segmentation.png"
    record = {"diagnosis": "melanoma", "patient_id": "P000", "mask": own_mask}
    assert tab.records[image] == record | {"site": "north"}  # an input of the bundled model
    tab.edit(image, diagnosis="naevus")
    drawn = tab.outline(image, 10).json()["record"]["mask"]
    for mask, is_drawn in ((own_mask, False), (drawn, True)):  # undo, and redo
        tab.edit(image, mask=mask)
        assert (ll.read_mask(ll.load_dataset(folder).table["mask"][1]).sum() == 100) == is_drawn
    table.loc[1, "Dx"] = "naevus"
    assert pd.read_csv(folder / "labels.csv")[table.columns].equals(table)
    assert files.items() <= contents(folder).items()


@pytest.mark.parametrize("layout", ["class folders", "another table"])
def test_corrections_outrank_the_labels_that_a_folder_came_with(open_tab, photos, layout):
    if layout == "class folders":
        (photos / "sub").rename(photos / "mel")
        (photos / "nv").mkdir()
        for name in ("a.jpg", "b.PNG"):
            (photos / name).rename(photos / "nv" / name)
    else:
        rows = "image,dx,split\nsub/a.jpg,mel,test\na.jpg,nv,train\nb.PNG,nv,train\n"
        (photos / "metadata.csv").write_text(rows)
    tab = open_tab(photos)
    tab.edit(next(name for name in tab.records if name.endswith("b.PNG")), diagnosis="BCC")
    data = ll.load_dataset(photos).table
    assert sorted(data["label"]) == ["BCC", "MEL", "NV"]
    assert (data["split"] == "test").sum() == (layout == "another table")


def test_two_tabs_or_servers_never_overwrite_each_other_in_silence(open_tab, photos):
    first, second = open_tab(photos), open_tab(photos)
    assert first.edit("a.jpg", diagnosis="MEL").is_success
    assert second.edit("a.jpg", notes="itchy").is_success
    clash = first.edit("a.jpg", notes="bleeds", date="2024-01-01")
    assert (clash.status_code, clash.json()["theirs"]) == (409, {"notes": "itchy"})
    assert first.outline("b.PNG", 10).is_success
    assert second.outline("b.PNG", 20).status_code == 409
    assert first.read()["a.jpg"] == {"diagnosis": "MEL", "notes": "itchy"}


@pytest.mark.parametrize("restart", [False, True])
def test_a_spreadsheets_stale_copy_is_merged(open_tab, photos, restart):
    tab = open_tab(photos)
    tab.edit("a.jpg", diagnosis="NV", notes="old")
    sheet = saved(photos)  # opened in a spreadsheet
    tab.edit("a.jpg", diagnosis="MEL")
    tab.edit("b.PNG", diagnosis="BCC")
    tab.outline("sub/a.jpg", 10)
    sheet.loc["a.jpg", "notes"], sheet.loc["b.PNG", "diagnosis"], sheet["âge"] = "", "BKL", "40"
    sheet[::-1].to_csv(photos / "labels.csv", sep=";", encoding="utf-16")
    (tab := open_tab(photos) if restart else tab).read()
    assert tab.records["a.jpg"] == {"diagnosis": "MEL"}
    assert "b.PNG has the diagnosis 'BKL', not the page's 'BCC'" in tab.notices["stale"]
    assert list(saved(photos)["diagnosis"]) == ["", "BKL", "MEL"]
    assert set(saved(photos)["âge"]) == {"40"}
    assert ll.read_mask(photos / saved(photos)["mask"]["sub/a.jpg"]).sum() == 100


def test_a_spreadsheets_fresh_edit_wins_and_a_broken_table_is_left_alone(open_tab, photos):
    tab = open_tab(photos)
    tab.edit("a.jpg", diagnosis="NV")
    pd.read_csv(photos / "labels.csv").assign(diagnosis="").to_csv(
        photos / "labels.csv", index=False
    )
    assert tab.read()["a.jpg"] == {} and "stale" not in tab.notices
    (photos / "labels.csv").write_text(broken := "image,diagnosis\na.jpg,NV\na.jpg,MEL\n")
    assert "two rows for a.jpg" in tab.edit("b.PNG", diagnosis="NV").json()["detail"]
    assert (photos / "labels.csv").read_text() == broken


def test_a_full_disk_is_reported_and_damages_nothing(open_tab, photos, monkeypatch):
    tab = open_tab(photos)
    tab.edit("a.jpg", diagnosis="NV")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        for answer in (tab.edit("a.jpg", diagnosis="MEL"), tab.outline("a.jpg", 10)):
            assert answer.status_code == 507 and "No space left" in answer.json()["detail"]
    assert tab.read()["a.jpg"] == {"diagnosis": "NV"} and not list(photos.rglob("*.tmp"))
    assert tab.edit("a.jpg", diagnosis="MEL").is_success


def test_a_folder_that_cannot_be_written_opens_and_says_so(open_tab, photos):
    (photos / ".lesionlab").touch()  # permissions do not stop a test that runs as root
    tab = open_tab(photos)
    assert "Cannot write to" in tab.notices["storage"]
    assert tab.edit("a.jpg", diagnosis="NV").status_code == 507
    sent = {"images": "a.jpg", "detail": "card"}
    assert tab.client.post("/api/analyze", data=sent).json()[0]["card"]["size"] == [225, 300]


def test_nothing_outside_the_folder_is_read_or_written(open_tab, photos, tmp_path):
    (outside := tmp_path / "outside").mkdir()
    shutil.copy(photos / "a.jpg", outside / "secret.jpg")
    (photos / "link.jpg").symlink_to(outside / "secret.jpg")
    (photos / "masks").symlink_to(outside)
    tab = open_tab(photos)
    assert list(tab.records) == ["a.jpg", "b.PNG", "sub/a.jpg"]
    assert "link.jpg" in tab.notices["folder"]
    for name in ("link.jpg", "../outside/secret.jpg", str(outside / "secret.jpg")):
        answers = [
            tab.client.get("/api/project/thumbnail", params={"image": name}),
            tab.client.post("/api/analyze", data={"images": name}),
            tab.client.post("/api/analyze", data={"images": "a.jpg", "mask": name}),
            tab.edit(name, diagnosis="NV"),
            tab.edit("a.jpg", mask=name),
        ]
        assert [answer.status_code for answer in answers] == [422] * 5
    assert tab.outline("a.jpg", 10).status_code == 422
    assert os.listdir(outside) == ["secret.jpg"]  # noqa: PTH208


def test_a_formula_stays_text(open_tab, photos):
    open_tab(photos).edit("a.jpg", diagnosis="=1+1", notes="@x")
    assert list(saved(photos).loc["a.jpg", ["diagnosis", "notes"]]) == ["'=1+1", "'@x"]
    assert ll.load_dataset(photos).classes == ["=1+1"]
    table = open_tab(photos).client.get("/api/project/download/table").content
    assert pd.read_csv(io.BytesIO(table))["diagnosis"][0] == "'=1+1"


def test_an_image_is_analysed_once_until_it_changes(open_tab, photos):
    client = open_tab(photos).client
    report = client.get("/api/project/download/report").text
    assert report.count("data:image/jpeg") == 3
    assert len(open_tab(photos).client.get("/api/project/results").json()) == 3
    shutil.copy(photos / "sub/a.jpg", photos / "a.jpg")
    assert list(client.get("/api/project/results").json()) == ["b.PNG", "sub/a.jpg"]


def test_every_confirmed_edit_survives_a_killed_server(open_tab, photos):
    script = "import logging, sys, lesionlab; logging.basicConfig(level='INFO');"
    script += "lesionlab.serve(port=0, project=sys.argv[1])"
    confirmed, counter, chance = 0, itertools.count(1), random.Random(0)
    for _ in range(3):
        command = [sys.executable, "-c", script, photos]
        with ExitStack() as stack:
            server = stack.enter_context(
                subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
            )
            stack.callback(server.kill)  # or an early failure would wait for it for ever
            address = re.search(r"http://\S+", server.stderr.readline())[0]
            tab = Tab(httpx.Client(base_url=address, trust_env=False, timeout=30))
            with pytest.raises(httpx.TransportError):
                for turn, number in enumerate(counter):
                    assert tab.outline("b.PNG", 2 + number % 200).is_success
                    assert tab.edit("a.jpg", notes=str(number)).is_success
                    confirmed = number
                    if not turn:
                        threading.Timer(chance.uniform(0, 0.2), server.kill).start()
        records = open_tab(photos).records
        side = int(ll.read_mask(photos / records["b.PNG"]["mask"]).sum() ** 0.5)
        assert {int(records["a.jpg"]["notes"]), side - 2} <= {confirmed, confirmed + 1}


def test_without_a_project_the_server_takes_no_names(bundled, sample):
    client = TestClient(create_app([bundled]), base_url="http://127.0.0.1")
    assert client.post("/api/analyze", data={"images": str(sample)}).status_code == 422
    assert client.get("/api/project").status_code == 422
