"""Change between visits and similar cases, in a real browser."""

import numpy as np
from draw import draw_lesion
from later_visit import later_visit
from PIL import Image
from playwright.sync_api import expect
from web.browsing import button, serious_findings, settled

import lesionlab as ll


def test_two_visits_side_by_side_blinking_and_as_a_map(visit, serve, bundled, tmp_path):
    image, mask = draw_lesion(3, size=(300, 400))
    later = later_visit(image, mask, 1.2, np.random.default_rng(1))
    other = draw_lesion(4, size=(300, 400))[0]
    for name, picture in (("<b>.png", image), ("later.png", later), ("other.png", other)):
        Image.fromarray(picture).save(tmp_path / name)
    (tmp_path / "labels.csv").write_text(
        "image,lesion_id,date\n<b>.png,L1,2023-01-01\nlater.png,L1,2024-01-01\nother.png,L2,\n"
    )
    ratio = ll.change(image, later).area_ratio
    page = visit(serve(bundled, project=tmp_path), 375, 800, has_touch=True)
    button(page, "Compare with 2024-01-01").tap()
    dialog = page.locator("#change")
    expect(dialog).to_contain_text(f"a ratio of {ratio:.2f}")
    expect(dialog.locator(".before")).to_contain_text("<b>.png")
    expect(dialog.locator("figure:visible")).to_have_count(2)
    assert not serious_findings(page)
    page.get_by_label("Blinking").tap()
    assert dialog.locator(".before").bounding_box() == dialog.locator(".after").bounding_box()
    assert dialog.locator(".after").evaluate("figure => figure.getAnimations().length") == 1
    page.keyboard.press("ArrowRight")
    expect(dialog.locator("figure:visible")).to_have_class("map")
    button(page, "Swap before and after").tap()
    expect(dialog).to_contain_text("The area changed by -")
    expect(page.locator("#order-unknown")).to_be_visible()
    for key in ("1", "Escape"):
        page.keyboard.press(key)
    expect(page.locator("#list .given:visible")).to_have_count(0)
    page.tap("#pin")
    page.locator("#list button").last.tap()
    button(page, "Show the change").tap()
    expect(dialog).to_contain_text("could not be aligned")
    expect(dialog).not_to_contain_text("ratio")


def test_similar_cases_leave_out_the_images_own_lesion(visit, serve, bundled, photos):
    labels = "image,diagnosis,lesion_id\na.jpg,NV,1\nb.PNG,<b>x,2\nsub/a.jpg,MEL,3\n"
    (photos / "labels.csv").write_text(labels)
    page = visit(serve(bundled, reference=ll.Reference(photos, bundled)))
    page.set_input_files("#files", photos / "a.jpg")
    cases = page.locator("#similar-cases b")
    expect(cases).to_have_count(2)
    assert sorted(cases.all_inner_texts()) == ["<b>x", "MEL"]
    page.get_by_text("Label this image").click()
    page.get_by_role("textbox", name="Lesion").fill("3")
    expect(cases).to_have_text(["<b>x"])
    settled(page)
    assert not serious_findings(page)
    page.get_by_label("Blind").check()
    expect(page.locator("#similar")).to_be_hidden()
