"""Dates, times of day and durations written as text. What a cell leaves open is settled once for its column."""

import datetime as dt
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rgm_sdrl.columns.numerals import matches

SECONDS_A_DAY = 86_400
#: A column's two-digit years may end this far in the future, as dates of expiry do.
YEARS_AHEAD = 10
#: So many years in a row without a date show where a column of two-digit years ends.
_UNUSED_YEARS = 30

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?i:{'|'.join(_MONTHS)})[A-Za-z]*\.?"
_YEAR = "(?:[0-9]{4}|[0-9]{2})"
_YEAR_FIRST = "[0-9]{4}[-/.][0-9]{1,2}[-/.][0-9]{1,2}|(?:19|20)[0-9]{2}-(?:0[1-9]|1[0-2])"
#: The one form in which the day and the month can be mistaken for each other.
_YEAR_LAST = f"[0-9]{{1,2}}[-/.][0-9]{{1,2}}[-/.]{_YEAR}"
_NAMED_MONTH = f"[0-9]{{1,2}}[- ]{_MONTH}[- ]{_YEAR}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}}"
_DAY = f"{_YEAR_FIRST}|{_YEAR_LAST}|{_NAMED_MONTH}"
_WEEKDAY = "(?:[A-Z][a-z]+,? )?"
_CLOCK = r"(?P<clock>[0-9]{1,4}:[0-9]{2}(?::[0-9]{2})?)(?P<fraction>[.,][0-9]+)? ?(?P<half>[AaPp]\.?[Mm]\.?)?"
_ZONE = "(?P<zone>(?:UTC|GMT)?[+-][0-9]{1,2}(?::?[0-9]{2})?|Z|UTC|GMT)(?: [A-Z]{3,5})?"
_DATE = f"{_WEEKDAY}(?P<day>{_DAY})(?:,?[ T]{_CLOCK} ?(?:{_ZONE})?)?"
#: As pandas and Python write one.
_DURATION = r"-?[0-9]+ days?(?:,? \+?[0-9]{1,2}:[0-9]{2}:[0-9]{2}(?:\.[0-9]+)?)?"
#: Looser than `_DATE`, so that a date with an unknown zone is an error, and never a category.
_LIKE_A_DATE = f"{_WEEKDAY}(?:{_DAY})(?:,?[ T][0-9]{{1,2}}:.*)?"


@dataclass
class Dates:
    #: Dates, durations or `datetime.time` objects; missing wherever a cell has another format than the column.
    values: pd.Series
    day_first: bool | None = None
    #: If the order of day and month was only assumed, a cell that reads both ways.
    ambiguous: str | None = None


def look_like_dates(text: pd.Series) -> np.ndarray:
    """Durations count only if there is nothing else: beside "1 week", "3 days" is a category."""
    durations = matches(text, f"{_DURATION}|{_CLOCK}")
    return durations if durations.all() else matches(text, f"{_LIKE_A_DATE}|{_CLOCK}")


def as_times_of_day(seconds: np.ndarray) -> np.ndarray:
    """`datetime.time` objects, from the seconds since midnight."""
    moments = pd.Series((seconds * 1e6).round().astype("M8[us]"))
    return moments.dt.time.to_numpy(object, na_value=None)


def _fields(text: pd.Series, pattern: str) -> pd.DataFrame:
    """The pattern's named groups, empty where they do not match. Arrow is many times faster at this than pandas."""
    found = pc.extract_regex(pa.array(text, pa.string()), f"^(?:{pattern})$")
    groups = {field.name: group.fill_null("").to_pandas() for field, group in zip(found.type, found.flatten())}
    return pd.DataFrame(groups).set_axis(text.index)


def _read_distinct(cells: pd.Series, read: Callable[[str], Any], dtype: Any) -> np.ndarray:
    codes, distinct = pd.factorize(cells)
    return np.array([read(cell) for cell in distinct.tolist()], dtype)[codes]


def _clock_seconds(clock: str) -> float:
    """Of `9:30` or `9:30:15`, with `a` or `p` after it on a 12-hour clock."""
    if not clock:
        return 0
    hours, minutes, seconds = map(int, [*clock.rstrip("ap").split(":"), "0"][:3])
    if clock[-1] in "ap" and hours <= 12:
        hours = hours % 12 + (12 if clock[-1] == "p" else 0)
    return 3600 * hours + 60 * minutes + seconds if minutes < 60 and seconds <= 60 else np.nan


def _seconds(fields: pd.DataFrame) -> np.ndarray:
    halves = _read_distinct(fields["half"], lambda half: half[:1].lower(), object)
    whole = _read_distinct(fields["clock"].astype(object) + halves, _clock_seconds, float)
    return whole + _read_distinct(fields["fraction"], lambda fraction: float(f"0.{fraction[1:]}"), float)


def _offset_seconds(zone: str) -> float:
    if not zone:
        return np.nan
    written = re.search("([+-])([0-9]{1,2}?):?([0-9]{2})?$", zone)
    if written is None:
        return 0
    sign, hours, minutes = written.groups("0")
    return 3600 * int(sign + hours) + 60 * int(sign + minutes)


def _as_spans(seconds: np.ndarray) -> np.ndarray:
    return (seconds * 1e6).round().astype("m8[us]")


def _last_year(two_digit_years: set[int]) -> int:
    """The end of the hundred years that a column's two-digit years lie in: this year, unless they show cause."""
    this_year = dt.date.today().year
    ahead = {(year - this_year) % 100 for year in two_digit_years}

    def ends_at(years: int) -> bool:
        return ahead.isdisjoint(range(years + 1, years + 1 + _UNUSED_YEARS))

    if ends_at(YEARS_AHEAD):
        return this_year + YEARS_AHEAD
    if {0, 1} <= ahead:  # neighbouring years are not a century apart, so a run that ends too late is wholly past
        for years in range(YEARS_AHEAD, 100 - _UNUSED_YEARS):
            if ends_at(years):
                return this_year + years - 100
    return this_year


def _day_order(days: list[str], day_first: bool | None) -> tuple[bool | None, str | None]:
    """Whether the day comes first in dates such as 13/02/2024, and one that reads both ways if nothing tells."""
    first, second = np.array([re.split("[-/.]", day)[:2] for day in days], int).reshape(-1, 2).T
    if (first > 12).any() or (second > 12).any():
        return bool((first > 12).sum() > (second > 12).sum()), None
    if day_first is not None or not days:
        return day_first, None
    if any("." in day for day in days):
        return True, None
    ambiguous = [day for day, differ in zip(days, first != second) if differ]
    return None, next(iter(ambiguous), None)


def _calendar_day(written: str, day_first: bool, last_year: int) -> dt.date | None:
    if not written:
        return None
    parts = re.findall("[0-9]+|[A-Za-z]+", written)
    if re.fullmatch(_YEAR_FIRST, written):
        year, month, day = [*parts, "1"][:3]
    elif parts[1].isalpha() or (day_first and parts[0].isdigit()):
        day, month, year = parts
    else:
        month, day, year = parts
    month_number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    full_year = int(year) if len(year) == 4 else last_year - (last_year - int(year)) % 100
    try:
        return dt.date(full_year, month_number, int(day))
    except ValueError:
        return None


def _with_offsets(local: pd.Series, offsets: np.ndarray) -> pd.Series:
    """The same instants in the commonest offset, as a column has one zone. A cell without an offset has that one."""
    possible = np.abs(offsets) < SECONDS_A_DAY
    local = local.where(possible | np.isnan(offsets))
    if not possible.any():
        return local
    commonest = pd.Series(offsets[possible]).mode().iloc[0]
    shifted = local + _as_spans(np.where(possible, commonest - offsets, 0))
    return shifted.dt.tz_localize(dt.timezone(dt.timedelta(seconds=commonest)))


def _read_calendar_dates(text: pd.Series, day_first: bool | None, last_year: int | None) -> Dates:
    fields = _fields(text, _DATE)
    days = fields["day"]
    # A spreadsheet that expects the other order converts only the dates that it can, and swaps their day and month.
    # So 13/02/2024 never shares a column with 2024-01-02: the rarer form is invalid.
    year_last = matches(days, _YEAR_LAST)
    mostly_year_last = 2 * year_last.sum() > (days != "").sum()
    days = days.where(year_last == mostly_year_last, "")
    distinct = [day for day in days.unique().tolist() if day]
    day_first, ambiguous = _day_order(distinct if mostly_year_last else [], day_first)
    short_years = {int(day[-2:]) for day in distinct if not re.search("[0-9]{4}", day)}
    century_end = last_year or _last_year(short_years)

    midnights = _read_distinct(days, lambda day: _calendar_day(day, bool(day_first), century_end), "M8[us]")
    seconds = _seconds(fields)
    seconds[seconds > SECONDS_A_DAY] = np.nan
    local = pd.Series(midnights + _as_spans(seconds), text.index)
    return Dates(_with_offsets(local, _read_distinct(fields["zone"], _offset_seconds, float)), day_first, ambiguous)


def _read_clocks(text: pd.Series) -> pd.Series:
    """Times of day, or durations if one is as long as 26:10:00. 45:12 is neither: it could be hours or minutes."""
    fields = _fields(text, _CLOCK)
    seconds = np.where(fields["clock"] == "", np.nan, _seconds(fields))
    past_midnight = seconds >= SECONDS_A_DAY
    if past_midnight.any() and (fields["clock"][past_midnight].str.count(":") == 2).all():
        return pd.Series(_as_spans(seconds), text.index)
    seconds[past_midnight] = np.nan
    return pd.Series(as_times_of_day(seconds), text.index, dtype=object)


def read_dates(text: pd.Series, day_first: bool | None = None, last_year: int | None = None) -> Dates:
    """Distinct cells as dates, times of day or durations, whichever most of them are.

    `day_first` counts where no cell shows the order. Two-digit years lie in the hundred years up to `last_year`.
    """
    dates, clocks, durations = (matches(text, pattern) for pattern in (_LIKE_A_DATE, _CLOCK, _DURATION))
    if dates.sum() >= clocks.sum() + durations.sum():
        return _read_calendar_dates(text, day_first, last_year)
    if durations.any():  # Python writes those under a day as 4:05:00
        spans = text.where(durations | clocks).to_numpy(object, na_value=None)
        return Dates(pd.Series(pd.to_timedelta(spans, errors="coerce"), text.index), day_first)
    return Dates(_read_clocks(text), day_first)
