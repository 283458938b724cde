import ntpath
import shutil
from types import SimpleNamespace

import pandas as pd
import pytest

import lesionlab as ll
from lesionlab.core import files
from lesionlab.core.outputs import RECORDS

JOBS = {
    "analyze": lambda photos, out: ll.analyze(photos, out=out, input_check=False),
    "segment": lambda photos, out: ll.segment(photos, "otsu", out=out),
    "features": lambda photos, out: ll.extract_features(photos, "abcd", out=out / "results.csv"),
}
each_job = pytest.mark.parametrize("run", JOBS.values(), ids=JOBS)
with_and_without_records = pytest.mark.parametrize("recorded", [True, False])


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def assert_stops(run, photos, out, message):
    before = contents(out)
    with pytest.raises(ll.LesionlabError, match=message):
        run(photos, out)
    assert contents(out) == before


@each_job
def test_a_users_table_is_never_replaced(run, photos):
    (photos / "results.csv").write_text("image,label\na.jpg,MEL\n")
    assert_stops(run, photos, photos, "your own file")


def test_a_users_report_or_array_is_never_replaced(photos):
    (photos / "report.html").write_text("<p>Mine</p>")
    (photos / "f.npz").write_text("mine")
    assert_stops(JOBS["analyze"], photos, photos, "report.html is your own")
    with pytest.raises(ll.LesionlabError, match="your own"):
        ll.extract_features(photos, "abcd", out=photos / "f.npz")
    ll.analyze(photos, out=photos, scores_only=True)
    assert (photos / "report.html").read_text() == "<p>Mine</p>"


@each_job
@with_and_without_records
def test_only_the_same_job_replaces_results(run, recorded, photos, tmp_path):
    other = shutil.copytree(photos / "sub", tmp_path / "other")
    run(photos, out := tmp_path / "out")
    if not recorded:
        shutil.rmtree(out / RECORDS)
    assert_stops(run, other, out, "other images")
    assert_stops(run, photos / "a.jpg", out, "other images")
    for another in set(JOBS.values()) - {run}:
        assert_stops(another, photos, out, "written by|another command")
    (photos / "b.PNG").unlink()
    run(photos, out)
    run([photos, other], out)
    assert len(pd.read_csv(out / "results.csv")) == 3
    assert len(list(out.glob("results.csv.*.bak"))) == (not recorded)


@with_and_without_records
def test_labels_added_to_results_are_kept(recorded, photos, tmp_path):
    JOBS["analyze"](photos, out := tmp_path / "out")
    table = pd.read_csv(out / "results.csv").assign(label="MEL")
    table.to_csv(out / "results.csv", index=False, lineterminator="\r\n")
    if not recorded:
        shutil.rmtree(out / RECORDS)
    assert_stops(JOBS["analyze"], photos, out, "changed since" if recorded else "your own")


def test_a_moved_project_is_the_same_job(photos, tmp_path):
    shutil.copytree(photos, tmp_path / "before/photos")
    JOBS["segment"](tmp_path / "before/photos", tmp_path / "before/out")
    after = (tmp_path / "before").rename(tmp_path / "after")
    assert len(JOBS["segment"](after / "photos", after / "out")) == 3


def test_no_earlier_report_stays_beside_a_new_table(photos, tmp_path):
    ll.analyze(photos / "a.jpg", out=(out := tmp_path / "out"), isic_submission=True)
    ll.analyze(photos, out=out, scores_only=True)
    assert [path.name for path in out.glob("[!.]*.*")] == ["results.csv"]


@pytest.mark.parametrize("stem", ["n" * 245, "é" * 124])
def test_the_longest_names_get_masks_of_their_own(photos, tmp_path, stem):
    for ending in "12":
        shutil.copy(photos / "a.jpg", photos / f"{stem}{ending}.jpg")
    ll.analyze(photos, out=(out := tmp_path / "out"), stages=True, input_check=False)
    masks = pd.read_csv(out / "results.csv")["mask"]
    assert masks.nunique() == 5 and all((out / mask).is_file() for mask in masks)
    assert len(ll.extract_features(photos, "abcd", out=tmp_path / f"{stem}.csv")) == 5


def test_images_on_two_windows_drives_get_distinct_names(monkeypatch):
    monkeypatch.setattr(files, "os", SimpleNamespace(path=ntpath))
    images = [r"C:\d\x\a.jpg", r"c:\d\b.jpg", r"D:\d\b.jpg", r"\\nas\share\d\b.jpg"]
    roots = files.folders_of(images)
    assert len(roots) == 3
    assert files.names_below(images, roots) == [
        *("C/d/x/a.jpg", "c/d/b.jpg", "D/d/b.jpg", "nas/share/d/b.jpg")
    ]
    assert files.names_below(images[:2], files.folders_of(images[:2])) == ["x/a.jpg", "b.jpg"]
    assert files.relative_path(r"D:\d", r"C:\out") == r"D:\d"
