import json
import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image

import lesionlab as ll
from lesionlab.inference.analyzer import Analyzer
from lesionlab.inference.gallery import Gallery
from lesionlab.metrics.masks import mask_scores


def test_one_image(sample):
    result = ll.analyze(sample)
    assert result.status == "ok" and sum(result.scores.values()) == pytest.approx(1)
    assert mask_scores(result.mask, draw_lesion(3)[1])["jaccard"] > 0.75
    assert result.measurements["area_px"] == result.mask.sum()
    assert len(ll.plot(result).axes) == 3 and "polygon" in result._repr_html_()


@pytest.mark.parametrize("views", [1, 2, 8])
def test_a_portrait_frame_gets_the_same_outline_turned(views):
    image, mask = (picture[60:, 40:] for picture in draw_lesion(5, "melanoma"))
    result = ll.analyze(np.rot90(image), views=views, input_check=False)
    landscape = ll.analyze(image, input_check=False)
    assert mask_scores(result.mask, np.rot90(landscape.mask))["jaccard"] > 0.95
    found = mask_scores(result.mask, np.rot90(mask))
    assert found["pixel_sensitivity"] > 0.95 and found["pixel_specificity"] > 0.85


def test_a_folder_with_bad_files_and_clashing_names(photos, tmp_path):
    (photos / "a.png").write_bytes((photos / "b.PNG").read_bytes())
    (photos / "cut.jpg").write_bytes((photos / "a.jpg").read_bytes()[:2000])
    (photos / "<b>.jpg").touch()
    ll.analyze(photos, out=tmp_path / "out", input_check=False)
    table = pd.read_csv(tmp_path / "out/results.csv")
    assert list(table["status"]) == ["unreadable", "ok", "ok", "ok", "unreadable", "ok"]
    assert list(table["mask"].dropna()) == [
        f"masks/{name}_segmentation.png" for name in ("a_jpg", "a_png", "b", "sub/a")
    ]
    assert table[table["status"] != "ok"].filter(regex="^p_|prediction").isna().all(axis=None)
    mask = np.asarray(Image.open(tmp_path / "out/masks/b_segmentation.png"))
    assert (mask.shape, set(np.unique(mask))) == ((225, 300), {0, 255})
    page = (tmp_path / "out/report.html").read_text()
    assert (
        page.count("<polygon") == 4
        and "&lt;b&gt;.jpg" in page
        and "http" not in page.replace("http-equiv", "")
    )
    assert page.count("Not a medical device") == 1


def test_scores_only_gives_the_same_scores_and_nothing_else(photos, tmp_path):
    quick = ll.analyze(photos, out=tmp_path / "out", scores_only=True)
    assert [r.scores for r in quick] == [r.scores for r in ll.analyze(photos, workers=1)]
    assert [path.name for path in (tmp_path / "out").glob("[!.]*")] == ["results.csv"]


def test_a_prior_reweights_scores_but_never_the_flag(sample, tmp_path):
    plain = ll.analyze(sample)
    (tmp_path / "p.csv").write_text(
        "class,count\n" + "".join(f"{c},{10**6 if c == 'MEL' else 1}\n" for c in plain.scores)
    )
    shifted = ll.analyze(sample, prior=tmp_path / "p.csv")
    assert (shifted.prediction, shifted.flag, shifted.prior) == ("MEL", plain.flag, "p.csv")
    assert shifted.scores["MEL"] / shifted.scores["NV"] == pytest.approx(
        1e6 * plain.scores["MEL"] / plain.scores["NV"]
    )


def test_masks_are_upright_or_in_the_stored_frame(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(draw_lesion(3)[0])).save(tmp_path / "turned.jpg", exif=exif)
    upright, stored = (
        ll.analyze(
            tmp_path / "turned.jpg", out=tmp_path / str(s), stored_frame=s, input_check=False
        )
        for s in (False, True)
    )
    assert upright.mask.shape == (450, 600) and (upright.mask == stored.mask).all()
    assert (np.asarray(Image.open(stored.mask_file)) > 0).tolist() == np.rot90(
        upright.mask
    ).tolist()


def test_own_masks_are_measured_and_never_overwritten(clinic):
    image, mask = (
        clinic / "images/synthetic_000.jpg",
        clinic / "masks/synthetic_000_segmentation.png",
    )
    found = ll.analyze(image, masks=clinic / "masks", mm_per_pixel=0.5, input_check=False)
    assert found.measurements["area_mm2"] == ll.read_mask(mask).sum() / 4
    with pytest.raises(ll.LesionlabError, match="your own file"):
        ll.analyze(image, out=clinic)


def test_a_rerun_redoes_only_what_changed(photos, tmp_path, monkeypatch):
    done, original = [], Analyzer.__call__
    monkeypatch.setattr(
        Analyzer, "__call__", lambda self, item: done.append(item.name) or original(self, item)
    )

    def redone(**options):
        done.clear()
        ll.analyze(photos, out=tmp_path / "out", input_check=False, **options)
        return len(done), (tmp_path / "out/results.csv").read_text()

    count, table = redone()
    assert (count, redone()) == (3, (0, table))
    os.utime(photos / "a.jpg", (0, 0))
    (tmp_path / "out/masks/b_segmentation.png").unlink()
    assert redone() == (2, table)
    assert redone(prior="training")[0] == 3


def test_an_abandoned_run_leaves_the_earlier_table(photos, tmp_path):
    ll.analyze(photos, out=tmp_path / "out")
    before = (tmp_path / "out/results.csv").read_bytes()
    results = iter(ll.Analysis([photos], out=tmp_path / "out", prior="training"))
    next(results)
    results.close()
    assert (tmp_path / "out/results.csv").read_bytes() == before


def analyze_in_a_process(photos, out, *flags, **how):
    command = [sys.executable, "-m", "lesionlab", "analyze", photos, "--out", out, *flags]
    return subprocess.run(command, capture_output=True, text=True, **how)


def test_an_image_that_crashes_its_decoder_costs_only_itself(photos, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import os, PIL.PngImagePlugin as png\npng.PngImageFile.load = lambda _: os._exit(139)\n"
    )
    crashing = {"env": os.environ | {"PYTHONPATH": str(tmp_path)}}
    runs = [
        analyze_in_a_process(photos, tmp_path / "out", "--scores-only", **crashing)
        for _ in range(3)
    ]
    assert [run.returncode for run in runs] == [139, 1, 1]
    table = pd.read_csv(tmp_path / "out/results.csv")
    assert list(table["status"] == "unreadable") == [False, True, False]
    assert "crashed" in table["reason"][1]
    assert analyze_in_a_process(photos, tmp_path / "out", "--scores-only").returncode == 0


@pytest.mark.parametrize("room", [100, 3000])
def test_a_full_disk_leaves_earlier_results_whole(photos, tmp_path, room):
    resource = pytest.importorskip("resource")
    ll.analyze(photos, out=(out := tmp_path / "out"))
    before = {path: path.read_bytes() for path in out.rglob("[!.]*.*")}
    full = analyze_in_a_process(
        photos,
        out,
        "--prior=training",
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert full.returncode == 2 and "space" in full.stderr and "Traceback" not in full.stderr
    assert before == {path: path.read_bytes() for path in out.rglob("[!.]*.*")}
    assert len(ll.analyze(photos, out=out, prior="training")) == 3


def test_a_submission_covers_refused_images(photos, tmp_path):
    Image.new("RGB", (80, 60)).save(photos / "black.png")
    ll.analyze([photos / "a.jpg", photos / "black.png"], out=tmp_path / "out", isic_submission=True)
    table = pd.read_csv(tmp_path / "out/isic_submission.csv", index_col="image")
    assert list(table.index) == ["a", "black"] and np.allclose(table.sum(axis=1), 1)
    assert (tmp_path / "out/masks/black_segmentation.png").exists()


def test_a_long_report_puts_flagged_and_refused_first_and_says_what_it_omits():
    gallery = Gallery(most=8)
    for number in range(30):
        gallery.add(ll.Result(f"image{number}.", flag="high" if number > 9 else "below_threshold"))
    gallery.add(ll.Result("refused.", "unsuitable", "why"))
    page = gallery.html()
    assert page.index("image10.") < page.index("refused.<") and "image9." not in page
    assert "10 not flagged" in page and "13 flagged" in page


@pytest.mark.parametrize("algorithm", [None, "otsu", "borders", "grabcut", "neutrosophic", "skin"])
def test_segment_writes_a_mask_for_every_image(photos, tmp_path, algorithm):
    Image.new("RGB", (3, 2)).save(photos / "black.png")
    results = ll.segment(photos, algorithm, out=tmp_path / "out")
    assert [r.mask.shape for r in results] == [(225, 300), (225, 300), (2, 3), (225, 300)]
    assert results[0].mask.any() and (algorithm is None or results[2].reason)


@pytest.mark.parametrize(
    ("name", "width"),
    [("color-texture", 35), ("edge-color-texture", 12_800), ("embedding", 1280), ("abcd", 17)],
)
def test_features_agree_across_table_array_and_transformer(photos, tmp_path, name, width):
    (photos / "zz.jpg").touch()
    table = ll.extract_features(photos, name, out=tmp_path / "f.npz")
    ll.extract_features(photos, name, out=tmp_path / "f.csv")
    stored, transformer = np.load(tmp_path / "f.npz"), ll.FeatureTransformer(name)
    assert stored["features"].shape == (4, width) and list(stored["status"]) == [
        "ok",
        "ok",
        "unreadable",
        "ok",
    ]
    assert (
        list(stored["names"])
        == list(transformer.get_feature_names_out())
        == list(table.columns[3:])
    )
    assert np.allclose(
        stored["features"], pd.read_csv(tmp_path / "f.csv").iloc[:, 3:], equal_nan=True
    )
    assert np.allclose(stored["features"][:2], transformer.fit_transform(table["image"][:2]))


def test_results_survive_the_journal(sample):
    result = ll.analyze(sample)
    again = ll.Result.from_bytes(result.to_bytes())
    assert (
        json.dumps(again.row()) == json.dumps(result.row())
        and (again.heatmap() == result.heatmap()).all()
    )
