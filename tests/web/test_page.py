"""The page in a real browser."""

import re
import shutil
import subprocess
import sys
import zipfile

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import lesionlab as ll

CHROMIUM = shutil.which("chromium") or shutil.which("google-chrome")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="needs chromium on PATH")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def served(svm_file):
    command = [
        sys.executable,
        "-m",
        "lesionlab",
        "serve",
        "--port",
        "0",
        "--model",
        "bundled",
        "--model",
        svm_file,
    ]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        sync_playwright() as playwright,
    ):
        try:
            address = re.search(r"http://\S+", server.stderr.readline())[0]
            yield playwright.chromium.launch(executable_path=CHROMIUM), address
        finally:
            server.terminate()


@pytest.fixture
def page(served, sample):
    browser, address = served
    page = browser.new_page(viewport={"width": 1300, "height": 1000})
    problems = []
    page.on("pageerror", lambda error: problems.append(error))
    page.on(
        "request",
        lambda request: (
            request.url.startswith((address, "data:", "blob:")) or problems.append(request.url)
        ),
    )
    page.goto(address)
    page.wait_for_selector("body[data-ready]")
    page.set_input_files("#files", sample)
    expect(page.locator(".view h3")).to_have_text(sample.name)
    yield page
    page.close()
    assert not problems


def measured(page, name):
    return page.locator(".measures tr", has_text=name).locator("td").last


def drag(page, *points):
    """Through points given in the 600x450 sample's pixels."""
    box = page.locator(".stage svg").bounding_box()
    for number, (x, y) in enumerate(points):
        page.mouse.move(box["x"] + x * box["width"] / 600, box["y"] + y * box["height"] / 450)
        if not number:
            page.mouse.down()
    page.mouse.up()


def test_the_page_shows_pythons_numbers(page, sample):
    result = ll.analyze(sample)
    expect(page.locator(".score").first).to_contain_text(f"{result.scores[result.prediction]:.2f}")
    expect(measured(page, "Area")).to_have_text(f"{result.measurements['area_px']:,} px²")


def test_layers_zoom_and_stages(page):
    for layer in ("Heatmap", "Axes", "Outline"):
        shape, box = page.locator(f".view .{layer.lower()}"), page.get_by_label(layer, exact=True)
        box.check()
        expect(shape).to_be_visible()
        box.uncheck()
        expect(shape).to_be_hidden()
    page.locator(".stage svg").press("+")
    expect(page.locator(".stage svg")).not_to_have_attribute("viewBox", "0 0 600 450")
    page.click("summary")
    expect(page.get_by_text("lesion probability", exact=True)).to_be_visible()


def test_correcting_the_outline_and_setting_the_scale(page):
    page.get_by_text("Correct outline").click()
    drag(page, (200, 100), (400, 100), (400, 300), (200, 300))
    page.get_by_text("Apply").click()
    expect(measured(page, "Area")).to_have_text(re.compile(r"^(39|40),\d+ px"))
    page.get_by_text("Set scale").click()
    drag(page, (100, 400), (300, 400))
    page.get_by_text("Apply").click()
    expect(measured(page, "Longest diameter")).to_have_text(re.compile(r"^14\.[0-3] mm"))


def test_an_outline_can_be_drawn_by_keyboard(page):
    page.get_by_text("Correct outline").press("Enter")
    for key in ["Space", *["ArrowRight"] * 4, "Space", *["ArrowDown"] * 4, "Space"]:
        page.keyboard.press(key)
    page.get_by_text("Apply").press("Enter")
    expect(measured(page, "Area")).to_have_text(re.compile(r"^4,[6-8]\d\d px"))


def test_refusals_bad_files_filtering_and_downloads(page, tmp_path):
    Image.new("RGB", (90, 60)).save(tmp_path / "black.png")
    (tmp_path / "=<b>x.jpg").write_text("text")
    page.set_input_files("#files", [tmp_path / "black.png", tmp_path / "=<b>x.jpg"])
    expect(page.locator("#status")).to_contain_text("3 of 3")
    page.select_option("#filter", "refused")
    expect(page.locator("#list b")).to_have_text(["black.png", "=<b>x.jpg"])
    page.locator("#list button").first.click()
    expect(page.locator(".reason")).to_have_text("The frame is blank.")
    page.keyboard.press("ArrowDown")
    expect(page.locator(".reason")).to_contain_text("Not a JPEG")
    for kind in ("table", "masks", "report"):
        with page.expect_download() as download:
            page.click(f"[data-download={kind}]")
        download.value.save_as(tmp_path / download.value.suggested_filename)
    assert list(pd.read_csv(tmp_path / "results.csv")["image"])[1:] == ["black.png", "'=<b>x.jpg"]
    assert zipfile.ZipFile(tmp_path / "masks.zip").namelist() == [
        "masks/synthetic_lesion_segmentation.png"
    ]
    assert "=&lt;b&gt;x.jpg" in (tmp_path / "report.html").read_text()


def test_a_folder_and_side_by_side_views_at_phone_width(page, photos):
    page.set_viewport_size({"width": 375, "height": 800})
    page.set_input_files("#folder", photos)
    expect(page.locator("#list button")).to_have_count(4)
    page.click("#pin")
    page.locator("#list button", has_text="b.PNG").click()
    expect(page.locator(".view h3")).to_have_text(["synthetic_lesion.jpg", "photos/b.PNG"])
    page.click("#both")
    expect(page.locator(".view .model")).to_have_text(
        ["Model: the bundled model", "Model: svm.lesion"]
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


@pytest.mark.parametrize("how", ["drop", "paste"])
def test_dropping_and_pasting(page, sample, how):
    page.evaluate(
        """([how, bytes]) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "second.jpg", { type: "image/jpeg" }));
            document.dispatchEvent(
                how === "drop"
                    ? new DragEvent(how, { dataTransfer: data })
                    : new ClipboardEvent(how, { clipboardData: data }),
            );
        }""",
        [how, list(sample.read_bytes())],
    )
    expect(page.get_by_text("2 of 2 analysed")).to_be_visible()
