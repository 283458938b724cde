"""Giving the age and sex on the page, in a real browser."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect
from studies import BLIND, study
from web.browsing import serious_findings, settled

import lesionlab as ll


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = study(tmp_path_factory.mktemp("study"), lesions=44)
    return folder, ll.train(folder, BLIND, inputs=["age", "sex"], folds=2)


def type_in(page, name, text):
    page.get_by_label(name, exact=True).click()
    page.keyboard.press("Control+a")
    page.keyboard.type(text)
    page.keyboard.press("Enter")
    settled(page)


def test_typing_an_age_settles_an_unsure_image(visit, serve, trained):
    page, top = visit(serve(trained[1])), ".scores .score"
    page.set_input_files("#files", trained[0] / "0.png")
    expect(page.locator(".doubt")).to_contain_text("Unsure")
    page.get_by_text("Add age, sex").click()
    for age, name in (("85", "MEL"), ("20", "NV")):
        type_in(page, "Age", age)
        expect(page.locator(top).first).to_contain_text(name)
    assert not serious_findings(page)
    type_in(page, "Age", "999")
    expect(page.locator(".reason")).to_contain_text("'999' is treated as missing")
    page.keyboard.press("Control+z")
    expect(page.locator("#inputs summary")).to_have_text("Scored with age 20")


def test_a_project_keeps_inputs_in_the_tables_own_columns(visit, serve, trained, tmp_path):
    for name in ("0.png", "1.png"):
        shutil.copy(trained[0] / name, tmp_path)
    (tmp_path / "labels.csv").write_text("image,diagnosis,age_approx\n0.png,,85\n1.png,,\n")
    page = visit(serve(trained[1], project=tmp_path))
    page.get_by_text("Scored with age 85").click()
    type_in(page, "Age", "20")
    type_in(page, "Sex", "female")
    expect(page.locator("#saved")).to_have_text("All saved")
    row = pd.read_csv(tmp_path / "labels.csv").iloc[0]
    assert (row["age_approx"], row["sex"]) == (20, "female") and "age" not in row
    expect(page.locator(".scores .score").first).to_contain_text("NV")
