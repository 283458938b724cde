"""The page in a real browser, by real keys, strokes and touches."""

import re
import zipfile

import cv2
import pandas as pd
import pytest
from draw import draw_lesion
from PIL import Image
from playwright.sync_api import expect
from web.browsing import (
    Server,
    area,
    button,
    circle,
    download,
    drag,
    measured,
    on_screen,
    serious_findings,
    settled,
    touch,
    view_box,
)

import lesionlab as ll
from lesionlab.images.finding import list_images

SQUARE = [(200, 100), (400, 100), (400, 300), (200, 300)]
CIRCLE_AREA = 70_232  # of 32 corners at a radius of 150


@pytest.fixture(scope="module")
def server(bundled, svm):
    yield (server := Server(bundled, svm))
    server.stop()


def add(page, path):
    page.set_input_files("#files", path)
    expect(page.locator(".view h3")).to_have_text(path.name)
    settled(page)
    return page


@pytest.fixture
def page(visit, server, sample):
    return add(visit(server), sample)


def outline(page, *strokes):
    button(page, "Correct outline").click()
    for points in strokes:
        drag(page, *points)
    button(page, "Apply").click()


def set_scale(page, *points):
    button(page, "Set scale").click()
    drag(page, *points)
    button(page, "Apply").click()


def test_the_page_shows_pythons_numbers_layers_and_stages(page, sample, bundled):
    result = ll.analyze(sample)
    expect(page.locator(".score").first).to_contain_text(f"{result.scores[result.prediction]:.2f}")
    assert area(page) == result.measurements["area_px"]
    page.get_by_text("What the flag means").click()
    expect(page.locator(".why")).to_contain_text(", ".join(bundled.flag.concerning))
    for layer in ("Heatmap", "Axes", "Outline"):
        shape, box = page.locator(f".view .{layer.lower()}"), page.get_by_label(layer, exact=True)
        box.check()
        expect(shape).to_be_visible()
        box.uncheck()
        expect(shape).to_be_hidden()
    page.get_by_text("The method's stages").click()
    expect(page.get_by_text("lesion probability", exact=True)).to_be_visible()
    expect(page.locator(".view .heatmap")).to_have_attribute("href", re.compile("^data:"))
    assert not serious_findings(page)


def test_images_wait_for_a_stopped_server(visit, serve, svm, clinic, tmp_path):
    page = visit(server := serve(svm))
    images, held = sorted((clinic / "images").iterdir())[:40], []
    page.set_input_files("#files", images[:11])
    expect(page.locator("#status")).to_contain_text("11 of 11")
    page.route("**/api/analyze", lambda route: held.append(route), times=2)
    page.set_input_files("#files", images[11:])
    while len(held) < 2:
        page.wait_for_timeout(10)
    server.stop()
    for route in held:
        route.continue_()
    expect(page.locator("#notices")).to_contain_text("The server does not answer")
    expect(page.locator("#status")).to_contain_text("11 of 40")
    server.start(svm)
    expect(page.locator("#status")).to_contain_text("40 of 40")
    expect(page.locator("#notices")).to_be_empty()
    table, expected = pd.read_csv(download(page, "table", tmp_path)), ll.analyze(images, svm)
    assert list(zip(table["status"], table["flag"], strict=True)) == [
        (result.status, result.flag) for result in expected
    ]


def test_a_failed_request_never_spoils_a_row(page, tmp_path):
    page.route("**/api/analyze", lambda route: route.abort(), times=1)
    outline(page, SQUARE)
    assert area(page) == pytest.approx(40_000, rel=0.01)
    page.route("**/api/analyze", lambda route: route.fulfill(status=503), times=1)
    set_scale(page, (100, 400), (300, 400))
    expect(page.locator("#status")).to_contain_text("1 failed")
    expect(page.locator("#list")).not_to_contain_text("Unreadable")
    page.click("[data-download=table]")
    expect(page.locator("#notices")).to_contain_text("would lack 1 image")
    with page.expect_download():
        page.locator("#notices").get_by_text("Try again").click()
    assert area(page) == pytest.approx(100, rel=0.01)


def test_a_restart_with_another_model(visit, serve, bundled, svm, sample, tmp_path):
    page = add(visit(server := serve(bundled)), sample)
    server.stop()
    server.start(svm)
    page.click("[data-download=report]")
    expect(page.locator("#notices")).to_contain_text("now runs another model, svm.lesion")
    expect(page.locator(".view .model")).to_have_text("Model: svm.lesion")
    report = download(page, "report", tmp_path).read_text()
    assert "svm.lesion" in report and "bundled" not in report
    expect(page.locator(".view")).not_to_contain_text("undefined")


def test_a_drawn_outline_is_one_solid_shape(page):
    outline(page, circle(120, corners=12), circle(150))
    assert area(page) == pytest.approx(CIRCLE_AREA, rel=0.005)
    outline(page, circle(100, corners=8, turns=1.5))
    assert area(page) == pytest.approx(28_284, rel=0.005)
    outline(page, [(300, 100), (900, 100), (300, 400)])  # a third of it lies outside the frame
    assert area(page) == pytest.approx(67_500, rel=0.005)
    outline(page, *[[(300, 200)]] * 3)
    expect(page.locator(".hint")).to_contain_text("encloses nothing")
    for corner in SQUARE:
        drag(page, corner)
    page.keyboard.press("Escape")
    outline(page, *[[corner] for corner in SQUARE])
    assert area(page) == pytest.approx(40_000, rel=0.01)


def test_the_scale_and_undo(page):
    outline(page, SQUARE)
    button(page, "Set scale").click()
    drag(page, *[(100 + step, 400) for step in range(30)])
    for length in ("", "-1"):
        page.get_by_label("Length in millimetres").fill(length)
        button(page, "Apply").click()
        expect(page.locator(".hint")).to_contain_text("Enter the line's length")
    page.get_by_label("Length in millimetres").fill("2")
    page.keyboard.press("Enter")
    expect(measured(page, "Longest diameter")).to_have_text("19.5 mm")  # 283 x 2 / 29
    page.keyboard.press("Control+z")
    expect(measured(page, "Area")).to_have_text(re.compile(r"^(39|40),\d+ px"))
    button(page, "Set scale").click()
    page.get_by_label("Length in millimetres").fill("-1")
    button(page, "Cancel").click()
    outline(page, SQUARE[:3])
    assert area(page) == pytest.approx(20_000, rel=0.01)


def test_the_keyboard_draws_and_is_never_trapped(page, sample):
    button(page, "Correct outline").press("Enter")
    for key in ["Space", *["ArrowRight"] * 4, "Space", *["ArrowDown"] * 4, "Space", "Enter"]:
        page.keyboard.press(key)
    assert area(page) == pytest.approx(96 * 96 / 2, rel=0.02)
    picture = page.locator(".stage svg")
    for key, focused in (("Tab", False), ("Shift+Tab", True), ("Shift+Tab", False), ("Tab", True)):
        page.keyboard.press(key)
        assert picture.evaluate("svg => svg === document.activeElement") == focused
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.evaluate(
        """bytes => navigator.clipboard.write([new ClipboardItem(
            { "image/png": new Blob([new Uint8Array(bytes)], { type: "image/png" }) })])""",
        cv2.imencode(".png", draw_lesion(1, size=(60, 80))[0])[1].tolist(),
    )
    page.keyboard.press("Control+v")
    page.keyboard.press("Control+v")
    expect(page.locator("#list b")).to_have_text([sample.name, "image.png", "image (2).png"])
    button(page, "Remove from the list").click()
    expect(page.locator("#list b")).to_have_text(["image.png", "image (2).png"])
    page.once("dialog", lambda question: question.dismiss())
    with page.expect_event("dialog") as asked:
        page.evaluate("setTimeout(() => location.reload())")
    assert asked.value.type == "beforeunload"


def test_a_folder_gives_the_rows_of_the_command(visit, server, photos):
    (photos / "ground_truth").mkdir()
    (photos / "notes.txt").write_text("text")
    for name in ("cheek_under_mask.jpg", "ground_truth/b.png"):
        Image.new("RGB", (40, 40)).save(photos / name)
    page = visit(server)
    assert not serious_findings(page)
    page.set_input_files("#folder", photos)
    expect(page.locator("#list button")).to_have_count(4)
    shown = page.locator("#list button").evaluate_all("rows => rows.map(row => row.title)")
    assert [str(photos.parent / name) for name in shown] == list_images([photos])
    expect(page.locator("#notices")).to_contain_text("photos/notes.txt")
    expect(page.locator("#notices")).to_contain_text("photos/ground_truth/b.png")


def test_a_slow_server_shows_a_busy_sign_and_no_stale_verdict(page, photos):
    held = []
    page.route("**/api/analyze", lambda route: held.append(route), times=1)
    page.set_input_files("#files", photos / "a.jpg")
    page.locator("#list button").last.click()
    expect(page.locator(".view h3")).to_have_text("a.jpg")
    expect(page.locator(".busy")).to_be_visible()
    expect(page.locator(".view .badge")).to_have_text("Waiting")
    expect(page.locator(".score")).to_have_count(0)
    page.click("[data-download=table]")
    expect(page.locator("#notices")).to_contain_text("still being analysed")
    with page.expect_download():
        held[0].continue_()
    expect(page.locator("#notices")).to_be_empty()
    expect(page.locator(".busy")).to_be_hidden()


def test_downloads_say_which_model_outline_and_scale(page, photos, tmp_path):
    outline(page, SQUARE)
    set_scale(page, (100, 400), (300, 400))
    (tmp_path / "=<b>x.jpg").write_text("text")
    page.set_input_files("#files", [photos / "a.jpg", tmp_path / "=<b>x.jpg"])
    table = pd.read_csv(download(page, "table", tmp_path))
    assert list(table["image"]) == ["synthetic_lesion.jpg", "a.jpg", "'=<b>x.jpg"]
    assert set(table["model"]) == {"the bundled model"}
    assert list(table["outline_source"].fillna("")) == ["person", "model", ""]
    drawn = table.loc[0, ["mm_per_pixel", "area_px", "area_mm2"]]
    assert list(drawn) == pytest.approx([0.05, 40_000, 100], rel=0.01)
    report = download(page, "report", tmp_path).read_text()
    assert "=&lt;b&gt;x.jpg" in report and "outlined by a person; scale 0.05 mm" in report
    with zipfile.ZipFile(download(page, "masks", tmp_path)) as masks:
        assert b"outlined by a model" in masks.read("masks/a_segmentation.png")
    page.select_option("#model", label="svm.lesion")
    assert set(pd.read_csv(download(page, "table", tmp_path))["model"]) == {"svm.lesion"}


def test_a_refusal_has_a_next_step_and_takes_an_outline(page, tmp_path):
    Image.new("RGB", (600, 450)).save(tmp_path / "black.png")
    (tmp_path / "text.jpg").write_text("text")
    page.set_input_files("#files", [tmp_path / "black.png", tmp_path / "text.jpg"])
    page.select_option("#filter", "refused")
    expect(page.locator("#list b")).to_have_text(["black.png", "text.jpg"])
    page.locator("#list button").last.click()
    expect(page.locator(".reason")).to_contain_text("Not a JPEG")
    page.keyboard.press("ArrowUp")
    expect(page.locator(".reason")).to_have_text("The frame is blank.")
    expect(page.locator(".remarks")).to_contain_text("draw the outline yourself")
    outline(page, SQUARE)
    assert area(page) == pytest.approx(40_000, rel=0.01)
    expect(page.locator(".view .outline")).to_be_visible()
    expect(page.locator(".view .badge")).to_have_text("Refused")


def test_a_model_without_outlines_or_heatmaps_says_so(visit, serve, halves, tmp_path):
    (recipe := tmp_path / "plain.toml").write_text(
        '[[steps]]\nstep = "edge-color-texture"\n[[steps]]\nstep = "classifier"\n'
    )
    model = ll.train(halves[0], recipe)
    scored = next(r for r in ll.analyze(halves[0].table["path"][:8], model) if r.scores)
    page = visit(serve(model))
    page.set_input_files("#files", scored.image)
    expect(page.locator(".remarks")).to_contain_text("draws no outlines")
    expect(page.locator(".remarks")).to_contain_text("has no heatmaps")


def test_touches_and_side_by_side_views_on_a_phone(visit, server, sample, photos):
    page = add(visit(server, 375, 800, has_touch=True, is_mobile=True), sample)
    button(page, "Correct outline").tap()
    touch(page, *[[corner] for corner in SQUARE])
    touch(page, *[[(300 - gap, 225), (300 + gap, 225)] for gap in (60, 80, 100, 120)])
    assert view_box(page) == pytest.approx([150, 112.5, 300, 225], abs=3)
    touch(page, *[[(250 + step, 225), (350 + step, 225)] for step in (0, 20, 40)])
    assert view_box(page) == pytest.approx([110, 112.5, 300, 225], abs=3)
    button(page, "Apply").tap()
    expect(page.locator(".view .model")).to_contain_text("your outline")
    assert area(page) == pytest.approx(40_000, rel=0.02)
    page.set_input_files("#files", photos / "b.PNG")
    page.tap("#pin")
    page.locator("#list button", has_text="b.PNG").tap()
    expect(page.locator(".view h3")).to_have_text(["synthetic_lesion.jpg", "b.PNG"])
    page.tap("#both")
    expect(page.locator(".view .model")).to_have_text(
        ["Model: the bundled model", "Model: svm.lesion"]
    )
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    assert not serious_findings(page)


def test_a_large_image_on_a_laptop(visit, server, sample, tmp_path):
    Image.open(sample).resize((2800, 2100)).save(tmp_path / "large.jpg")
    page = add(visit(server, 1536, 730), tmp_path / "large.jpg")
    for part in (".tools", ".stage svg"):
        expect(page.locator(part)).to_be_in_viewport(ratio=1)
    first = page.locator(".photo").get_attribute("href")
    page.mouse.move(*on_screen(page, [(1400, 1050)])[0])
    page.mouse.wheel(0, -100)
    expect(page.locator(".photo")).not_to_have_attribute("href", first)
    width = page.locator(".photo").evaluate(
        """async (photo) => {
            const image = Object.assign(new Image(), { src: photo.href.baseVal });
            return image.decode().then(() => image.naturalWidth);
        }"""
    )
    assert width == 2800
    button(page, "Correct outline").click()
    left = view_box(page)[0]
    drag(page, (1400, 1050), (1300, 1050), button="right")
    assert view_box(page)[0] == pytest.approx(left + 100, abs=5)


def test_dropping(page, sample):
    page.evaluate(
        """(bytes) => {
            const data = new DataTransfer();
            data.items.add(new File([new Uint8Array(bytes)], "second.jpg", { type: "image/jpeg" }));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer: data }));
        }""",
        list(sample.read_bytes()),
    )
    expect(page.get_by_text("2 of 2 analysed")).to_be_visible()


def test_the_image_type_is_shown_and_downloaded(page, bundled, photos, tmp_path, monkeypatch):
    def as_an_ordinary_photo(sample, image_scores=bundled.image_scores):
        scores, sample.image_type = image_scores(sample), "clinical"
        return scores

    monkeypatch.setattr(bundled, "image_scores", as_an_ordinary_photo)
    page.set_input_files("#files", photos / "a.jpg")
    page.keyboard.press("n")
    expect(page.locator(".remarks")).to_have_text("Read as an ordinary photo.")
    page.keyboard.press("1")
    row = pd.read_csv(download(page, "table", tmp_path)).iloc[1]
    assert list(row[["image_type", "diagnosis"]]) == ["clinical", bundled.classes[0]]
