from datetime import date

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lesionlab as ll
from lesionlab.datasets.dates import read_dates


def test_spellings_of_one_day():
    cells = (
        *("2021-04-25", "2021/4/25", "20210425", "20210425143000.5", "2021:04:25 14:30:00"),
        *("44311", "44311,6", "2021-04-25T23:30:00-05:00", "2021年4月25日", "2021. 04. 25."),
        *("25 Apr 2021", "April 25th, 2021", "25-Apr-21", "25APR2021", "Sunday, 25 April 2021"),
        *("25 de abril de 2021", "25 avr. 2021", "25 April 2021 at 14:30"),
        *("4/25/21 2:30 PM", "25. 4. 2021", "25/04/2021"),
    )
    assert read_dates(cells, None, "") == dict.fromkeys(cells, (date(2021, 4, 25),) * 2)


def test_periods_and_placeholders():
    february = (date(2020, 2, 1), date(2020, 2, 29))
    expected = dict.fromkeys(("2020-02", "02/2020", "Févr. 2020"), february)
    expected |= dict.fromkeys(("", "N/A", "0000-00-00", "01/01/1900", "9999-12-31"))
    expected["2020"] = (date(2020, 1, 1), date(2020, 12, 31))
    assert read_dates(expected, None, "") == expected


@given(
    st.lists(st.dates(date(1990, 1, 1), date(2025, 12, 31)), min_size=1, max_size=4),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%y-%m-%d", "%d %b %Y"]),
)
def test_a_column_is_read_rightly_or_not_at_all(days, form):
    written = {day.strftime(form): (day, day) for day in days}
    order = {"d": "day-first", "m": "month-first", "y": "year-first"}[form[1]]
    assert read_dates(written, order, "") == written
    try:
        assert read_dates(written, None, "") == written
    except ll.LesionlabError as error:
        assert "does not show the order" in str(error)


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["03/04/2021"], None, "3 April 2021 or 4 March 2021"),
        (["03/04/2021", "25.04.2021"], None, "does not show the order"),
        (["25/04/2021", "04/26/2021"], None, "mixes.*25/04/2021.*04/26/2021"),
        (["25/04/2021"], "month-first", "is not month-first"),
        *(([cell], None, "is no date") for cell in ("31/02/2021", "Apr-21", "spring 2021", "17")),
    ],
)
def test_doubtful_dates_are_named(cells, order, message):
    with pytest.raises(ll.LesionlabError, match=message):
        read_dates(cells, order, "")


def visits(lay, dates, root="d", description=""):
    rows = [f"{root}{n},NV,{root}{min(n, 2)},{day},01/02/1950" for n, day in enumerate(dates)]
    images = {f"{root}{n}.jpg": n + 10 * (root != "d") for n in range(len(dates))}
    header = "image,label,patient,Visit date,Date of birth"
    return lay(images, {"t.csv": [header, *rows], "lesionlab.toml": [description]}, root)


def test_later_images_take_their_patients_to_the_test_side(lay, cli, tmp_path):
    folder = visits(lay, ["31/05/2021", "01/06/2021", "02/01/2020", "02/01/2022"])
    assert cli("split", folder, "--test-from", "2021-06-01", "--out", tmp_path / "s.csv")[0] == 0
    assert list(pd.read_csv(tmp_path / "s.csv")["split"]) == ["train", "test", "test", "test"]
    with pytest.raises(ll.LesionlabError, match="run from 2020-01-02 to 2022-01-02"):
        ll.split(folder, test_from=date(2023, 1, 1))


def test_one_clinics_dates_do_not_settle_anothers(lay):
    first, dates = visits(lay, ["31/05/2021", "01/06/2021"]), ["07/01/2021", "01/07/2021"]
    with pytest.raises(ll.LesionlabError, match='date_order = "day-first"  # or "month-first"'):
        ll.split(ll.load_dataset(first, visits(lay, dates, "e")), test_from="2021-06")
    data = ll.load_dataset(first, visits(lay, dates, "e", 'date_order = "month-first"'))
    assert list(ll.split(data, test_from="2021-06")["split"]) == ["train", "test", "test", "train"]


def test_an_undated_group_needs_a_side(lay):
    folder = visits(lay, ["2020", "2021", "", "2022-01-02"])
    with pytest.raises(ll.LesionlabError, match=r"1 images have no date.*d1\.jpg"):
        ll.split(folder, test_from="2021-06-01")
    for side in ("train", "test"):
        sides = ll.split(folder, test_from="2021-06-01", undated=side)["split"]
        assert list(sides) == ["train", side, "test", "test"]
