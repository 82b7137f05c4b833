"""What text is read as. Dates are checked against the values that `strftime` wrote them from."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl.columns.kinds import parse

THIS_YEAR = dt.date.today().year


def read(cells, **options):
    parsed = parse(pd.Series(cells, dtype=object), **options)
    assert not parsed.unreadable.any() and parsed.ambiguous is None
    return parsed.kind, parsed.values.dropna().tolist()


@pytest.mark.parametrize(
    "cells",
    [["00742", "60614", "7"], ["2.9", "2.10", "2.1", "3.0"], ["8" * 24, "8" * 23 + "9"], ["0412", "SW1", "2000"]],
)
def test_codes_are_text_as_written(cells):
    assert read([*cells, None]) == ("text", cells)


@pytest.mark.parametrize(
    "cells", [["4.10", "7.50", "0.25"], ["2.5", "2.50", "2.05"], ["3", "3.0", "0"], ["2.5", " 2.5"], ["1e30", "2"]]
)
def test_decimals_stay_numbers_however_they_are_padded(cells):
    assert read(cells) == ("number", list(map(float, cells)))


def test_codes_are_numbers_for_a_model_that_learnt_numbers():
    assert read(["007", "12"], kind="number") == ("number", [7, 12])


@given(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1) | st.lists(st.integers(0, 2**64 - 1), min_size=1))
def test_whole_numbers_of_64_bits_are_exact(numbers):
    assert read([*map(str, numbers), "NA"]) == ("number", numbers)
    assert read([*numbers, None], kind="number") == ("number", numbers)


@pytest.mark.parametrize("cells", [["<=20", "20-50", ">50"], ["<65", ">=65"], ["0", "1-5", "6-10", ">10"]], ids=str)
def test_bands_are_categories(cells):
    assert read(cells) == ("text", cells)


def test_a_bound_among_measurements_is_invalid():
    assert parse(pd.Series(["<0.1", "<0.5", "0.7"])).unreadable.tolist() == [True, True, False]


def test_marks_of_a_missing_value():
    assert read(["1.5", ": ", "***", "2"]) == ("number", [1.5, 2])
    assert read(["*", "**", "***"]) == ("text", ["*", "**", "***"])


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S.%f",
        "%Y/%m/%d %H:%M",
        "%a %d/%m/%Y",
        "%A, %m/%d/%Y %I:%M:%S %p",
        "%d.%m.%Y, %H:%M",
        "%d-%b-%Y",
        "%B %d, %Y %I:%M%p",
        "%Y-%m",
        "%Y-%m-%d %H:%M:%S-03:30",
        "%a, %d %b %Y %H:%M:%S +0545",
    ],
)
def test_every_date_of_a_column_is_read_in_its_one_format(form):
    seconds = np.random.default_rng(0).uniform(0, 4e9, 300)
    cells = [(dt.datetime(1930, 1, 1) + dt.timedelta(seconds=value)).strftime(form) for value in seconds]
    zoned = form.replace("-03:30", "%z").replace("+0545", "%z")
    expected = [dt.datetime.strptime(cell, zoned) for cell in cells]
    kind, values = read([*cells, ""])
    assert kind == "date" and [value.isoformat() for value in values] == [value.isoformat() for value in expected]


@pytest.mark.parametrize(
    "odd", ["04/25/2022", "2022-05-04", "31/02/2022", "20/04/2022 10:00 XYZ", "20/04/2022 31:00", "10:15"]
)
def test_a_date_in_another_format_is_invalid(odd):
    assert parse(pd.Series(["25/04/2022", "26/04/2022", odd])).unreadable.tolist() == [False, False, True]


def test_a_weekday_does_not_hide_that_the_order_is_open():
    assert parse(pd.Series(["Tue 05/04/2022", "Wed 06/04/2022"])).ambiguous == "05/04/2022"


def test_several_offsets_keep_their_instants():
    cells = ["2022-01-05T09:00+01:00", "2022-02-05T09:00+01:00", "2022-07-05T09:00+02:00", "2022-07-05T09:00Z"]
    values = read(cells)[1]
    assert values == list(map(dt.datetime.fromisoformat, cells)) and values[0].hour == 9


@pytest.mark.parametrize(("first", "last"), [(-85, -20), (-99, 0), (-96, -60), (-105, -70), (-5, 8), (2, 6), (-30, 0)])
def test_two_digit_years_are_in_the_future_only_with_cause(first, last):
    days = [pd.Timestamp(THIS_YEAR + ahead, 1, 20) for ahead in range(first, last + 1)]
    for form in ("%m/%d/%y", "%d-%b-%y"):
        assert read([day.strftime(form) for day in days]) == ("date", days)


def test_days_among_other_words_are_categories():
    cells = ["1 day", "2 days", "3 days", "1 week"]
    assert read(cells) == ("text", cells)


def test_times_of_day_and_durations():
    times = [dt.time(0, 5), dt.time(12, 30), dt.time(21, 15, 7)]
    assert read(["12:05 AM", "12:30 pm", "21:15:07", "?"]) == read([*times, None]) == ("date", times)
    spans = [dt.timedelta(hours=26, minutes=10), dt.timedelta(hours=4, seconds=5)]
    for cells in (["26:10:00", "4:00:05"], map(str, spans), map(str, pd.to_timedelta(spans))):
        assert read(list(cells)) == ("date", spans)
    assert parse(pd.Series(["12:10", "45:12"])).unreadable.tolist() == [False, True]


def test_phone_numbers_of_which_most_read_as_thousands_are_text():
    phones = [f"{500 + n} 123 456" for n in range(40)] + [f"+48 32 965 70 {10 + n}" for n in range(12)]
    assert parse(pd.Series(phones)).kind == "text"
