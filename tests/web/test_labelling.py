"""Labelling a project in a real browser."""

import errno
import math
import os

import pandas as pd
import pytest
from playwright.sync_api import expect
from web.browsing import area, button, drag, serious_findings, settled, touch

import lesionlab as ll


def saved(page, folder):
    settled(page)
    expect(page.locator("#saved")).to_have_text("All saved")
    return pd.read_csv(folder / "labels.csv", dtype=str, keep_default_na=False).set_index("image")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_an_edit_that_is_undone_while_it_is_being_saved_stays_undone(visit, serve, bundled, photos):
    page = visit(serve(bundled, project=photos))
    expect(page.locator("#status")).to_contain_text("3 of 3")
    press(page, "2")
    saved(page, photos)
    page.evaluate(
        """() => {
          const send = window.fetch;
          const later = () => new Promise((go) => setTimeout(go, 300));
          window.fetch = (...request) => later().then(() => send(...request));
        }"""
    )
    press(page, "1", "Control+z")
    page.wait_for_timeout(900)
    assert saved(page, photos)["diagnosis"].iloc[0] == bundled.classes[1]


def test_labelling_by_keys(visit, serve, bundled, photos):
    page = visit(server := serve(bundled, project=photos))
    expect(page.locator("#status")).to_contain_text("3 of 3")
    press(page, "1", "n", "2", "1", "Control+z", "n")
    settled(page)
    press(page, "a", "o", "p", "p")
    for name, text in (("Patient", "P 1"), ("Lesion", "n1"), ("Notes", "=1+1 <b>")):
        page.get_by_role("textbox", name=name).press_sequentially(text)
    page.get_by_label("Date").fill("2024-03-01")
    table = saved(page, photos)
    assert list(table["diagnosis"][:2]) == bundled.classes[:2]
    assert list(table["diagnosis_source"]) == ["person", "person", "model"]
    assert list(table["outline_source"]) == ["", "", "model"]
    details = table.loc["a.jpg", ["patient_id", "lesion_id", "notes", "date"]]
    assert list(details) == ["P 1", "n1", "'=1+1 <b>", "2024-03-01"]
    page.get_by_role("textbox", name="Diagnosis").fill("<b>x")
    press(page, "Enter")
    expect(page.locator("#list .given").first).to_have_text("<b>x")
    expect(page.locator("#diagnoses button").last).to_contain_text("<b>x")
    assert not serious_findings(page)
    page.close()  # without warning, as if the browser were killed

    page = visit(server)
    expect(page.get_by_role("textbox", name="Notes")).to_have_value("=1+1 <b>")
    page.select_option("#sort", "uncertainty")
    scores = {r.image: sorted(r.scores.values()) for r in ll.analyze(photos)}
    expected = sorted(scores, key=lambda image: scores[image][-1] - scores[image][-2])
    expect(page.locator("#status")).to_contain_text("3 of 3")
    shown = page.locator("#list button").evaluate_all("rows => rows.map(row => row.title)")
    assert [str(photos / name) for name in shown] == expected


def test_the_brush_and_eraser_change_the_models_outline(visit, serve, bundled, photos):
    page = visit(serve(bundled, project=photos), has_touch=True)
    original = ll.analyze(photos / "a.jpg").mask
    assert area(page) == original.sum()
    radius = 16 * 300 / page.locator(".stage svg").bounding_box()["width"]
    stroke = 2 * radius * 40 + math.pi * radius**2
    press(page, "b")
    drag(page, (15, 15), (35, 15), (55, 15))
    press(page, "e")
    touch(page, [(130, 112)], [(150, 112)], [(170, 112)])
    table = saved(page, photos)
    mask = ll.read_mask(photos / table["mask"]["a.jpg"])
    assert table["outline_source"]["a.jpg"] == "person" and area(page) == mask.sum()
    for changed in (mask & ~original, original & ~mask):
        assert changed.sum() == pytest.approx(stroke, rel=0.12)
    assert not serious_findings(page)
    press(page, "Control+z")
    assert area(page) == (mask | original).sum()
    press(page, "Control+z")
    assert area(page) == original.sum() and saved(page, photos)["mask"]["a.jpg"] == ""
    press(page, "Control+Shift+z", "Control+Shift+z")
    assert (ll.read_mask(photos / saved(page, photos)["mask"]["a.jpg"]) == mask).all()


def test_blind_mode_hides_every_opinion(visit, serve, bundled, photos):
    page = visit(server := serve(bundled, project=photos))
    page.get_by_label("Blind").check()
    press(page, "1")
    assert saved(page, photos)["diagnosis_source"]["a.jpg"] == "person"  # it had been on view
    page.reload()
    expect(page.locator("#status")).to_have_text("3 of 3 analysed; 1 labelled")
    settled(page)
    for opinion in (".score", ".measures tr", ".badge:not(.given)", ".opinion", ".why"):
        expect(page.locator(f"{opinion}:visible")).to_have_count(0)
    assert page.locator(".view .outline").get_attribute("d") == ""
    press(page, "a", "o", "2", "b", "Space")
    row = saved(page, photos).loc["b.PNG"]
    assert list(row[["diagnosis", "diagnosis_source"]]) == [bundled.classes[1], "person (blind)"]
    assert 0 < ll.read_mask(photos / row["mask"]).sum() < 500  # not on top of the model's
    assert not serious_findings(page)
    page.get_by_label("Blind").uncheck()
    server.stop()
    server.start(bundled, project=photos, blind=True)
    expect(page.get_by_label("Blind")).to_be_disabled()
    expect(page.locator(".score")).to_have_count(0)


def test_edits_stay_on_screen_until_they_are_saved(visit, serve, bundled, photos, monkeypatch):
    page = visit(server := serve(bundled, project=photos))
    other = visit(server)
    other.route("**/api/project?*", lambda route: route.fulfill(json={"notices": {}}))
    press(page, "1")
    saved(page, photos)
    press(other, "2")
    expect(other.locator("#notices")).to_contain_text("changed in another tab")
    assert saved(page, photos)["diagnosis"]["a.jpg"] == bundled.classes[0]
    button(other, "Keep mine").click()
    expect(page.locator("#list .given").first).to_have_text(bundled.classes[1])
    other.close()

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as disk:
        disk.setattr(os, "fsync", full)
        press(page, "3")
        expect(page.locator("#notices")).to_contain_text("No space left")
        expect(page.locator("#saved")).to_have_text("1 image not saved yet")
        expect(page.locator("#list .given").first).to_have_text(bundled.classes[2])
        server.stop()
    server.start(bundled, project=photos / "sub")  # it also has an a.jpg
    expect(page.locator("#notices")).to_contain_text("no longer has photos open")
    server.stop()
    server.start(bundled, project=photos)
    assert saved(page, photos)["diagnosis"]["a.jpg"] == bundled.classes[2]
    assert not (photos / "sub/labels.csv").exists()
