"""Dates as clinics write them. A column settles the order of day and month, or the user does."""

import calendar
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from datetime import date, timedelta

from lesionlab.core.errors import LesionlabError
from lesionlab.datasets.description import DateOrder, UnsettledError
from lesionlab.datasets.tables import MISSING

type Period = tuple[date, date]  # the first and last day, as a cell may give only a month

_PLACES: dict[DateOrder, tuple[int, int, int]] = {  # of the year, the month and the day
    "day-first": (2, 1, 0),
    "month-first": (2, 0, 1),
    "year-first": (0, 1, 2),
}
# How the months begin in English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTHS = (
    *("jan|ene|gen", "fe[bv]", "mae?r|mrz|mrt", "a[pbv]r", "ma[yig]|mei", "jun|juin|giu"),
    *("jul|juil|lug", "aug|ago|aou", "se[pt]", "o[ckut]t", "nov", "d[ei][cz]"),
)
_TIME = re.compile(r"(?<=\d)(,? +(at )?|t)\d{1,2}[:h]\d\d.*")
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+")
_JOINING = ("st", "nd", "rd", "th", "er", "of", "de", "del")
_PLACEHOLDER = re.compile(r"[0\W]*|nat|none|not (recorded|known)|.*\b(1899|1900|9999)\b.*")
_SPREADSHEET_DAY_ZERO = date(1899, 12, 30)


def read_dates(
    cells: Iterable[str], order: DateOrder | None, owner: str
) -> dict[str, Period | None]:
    """Each distinct cell's period, or None if it is empty. `owner` names the cells in a message.

    >>> read_dates(["03/04/2021", "25/04/2021"], None, "date")["03/04/2021"][0]
    datetime.date(2021, 4, 3)
    """
    periods: dict[str, Period | None] = {}
    # One writer's 25.04.2021 says nothing of another's 03/04/2021.
    by_form: dict[str, dict[str, dict[DateOrder, date]]] = defaultdict(dict)
    for cell in dict.fromkeys(cells):
        text = unicodedata.normalize("NFKD", cell.casefold())
        text = _WEEKDAY.sub("", _TIME.sub("", re.sub("[\u0300-\u036f]", "", text))).strip()
        if text in MISSING or _PLACEHOLDER.fullmatch(text):
            periods[cell] = None
        elif short := re.fullmatch(r"(\d\d?)(\W+)(\d\d?)\W+(\d\d|\d{4})\.?", text):
            by_form[f"{short[2].strip()}{len(short[4])}"][cell] = _readings(*short.group(1, 3, 4))
        else:
            try:
                periods[cell] = _plain_date(text, order)
            except ValueError:
                raise _no_date(cell, owner) from None
    for readings in by_form.values():
        chosen = _order(readings, order, owner)
        periods |= {cell: (days[chosen], days[chosen]) for cell, days in readings.items()}
    return periods


def _no_date(cell: str, owner: str) -> LesionlabError:
    return LesionlabError(f"{owner} has {cell!r}, which is no date; write it like 2021-04-25.")


def _year(digits: str) -> int:
    if len(digits) not in (2, 4):
        raise ValueError(digits)
    return int(digits) + (0 if len(digits) == 4 else 1900 if int(digits) >= 70 else 2000)


def _readings(*parts: str) -> dict[DateOrder, date]:
    found = {}
    for order, (year, month, day) in _PLACES.items():
        try:
            found[order] = date(_year(parts[year]), int(parts[month]), int(parts[day]))
        except ValueError:
            continue
    return found


def _order(
    readings: dict[str, dict[DateOrder, date]], given: DateOrder | None, owner: str
) -> DateOrder:
    """The one order in which every cell is a date."""
    if wrong := [cell for cell, days in readings.items() if not days]:
        raise _no_date(wrong[0], owner)
    against = {o: next((c for c, days in readings.items() if o not in days), "") for o in _PLACES}
    if given and against[given]:
        raise LesionlabError(
            f"{owner} has {against[given]!r}, which is not {given}; correct it or the date order."
        )
    if not (possible := [given] if given else [o for o in _PLACES if not against[o]]):
        raise LesionlabError(
            f"{owner} mixes the order of day and month, as in {against['month-first']!r} and "
            f"{against['day-first']!r}; write every date like 2021-04-25."
        )
    # Read year-first, 31/01/21 would be a photograph from the future.
    if all(days.get("year-first", date.min) <= date.today() for days in readings.values()):
        past = [o for o in possible if all(d[o] <= date.today() for d in readings.values())]
        possible = past if "year-first" in past else possible
    else:
        possible = [o for o in possible if o != "year-first"] or possible
    for cell, days in readings.items():
        if len(meanings := dict.fromkeys(days[order] for order in possible)) > 1:
            raise UnsettledError(
                f"{owner} does not show the order of day and month: {cell!r} may be "
                f"{' or '.join(f'{day.day} {day:%B %Y}' for day in meanings)}. Write it like "
                f"2021-04-25, or give --date-order {' or '.join(possible)}.",
                "date_order",
                possible,
            )
    return possible[0]


def _plain_date(text: str, order: DateOrder | None) -> Period:
    """A date whose month has a name or follows the year, a spreadsheet's number, or a month."""
    if serial := re.fullmatch(r"([2-6]\d{4})([.,]\d+)?", text):
        day = _SPREADSHEET_DAY_ZERO + timedelta(int(serial[1]))
        return day, day
    if packed := re.fullmatch(
        r"(\d{4})(\d\d)(\d\d)([t_ ]?\d{4,6})?(\.\d+)?z?", text
    ):  # as in DICOM
        text = "-".join(packed.group(1, 2, 3))
    if re.search(r"[<>?~]", text):
        raise ValueError(text)
    parts = re.findall(r"\d+", re.sub(r"^(\d{4})[.,]0$", r"\1", text))
    if words := [word for word in re.findall("[a-z]+", text) if word not in _JOINING]:
        (word,) = words
        (month,) = (n for n, start in enumerate(_MONTHS, 1) if re.match(start, word))
        if parts and len(parts[0]) != 4 and not (order == "year-first" and len(parts[-1]) == 2):
            parts.reverse()
        parts.insert(1, str(month))
    elif len(parts) == 2 and len(parts[1]) == 4:
        parts.reverse()
    if not 1 <= len(parts) <= 3 or (len(parts[0]) != 4 and not (words and len(parts) == 3)):
        raise ValueError(text)
    year, rest = _year(parts[0]), [int(part) for part in parts[1:]]
    if not 1900 < year < 2100:
        raise ValueError(text)
    first = date(year, *[*rest, 1, 1][:2])
    if len(rest) == 2:
        return first, first
    last_month = rest[0] if rest else 12
    return first, date(year, last_month, calendar.monthrange(year, last_month)[1])
