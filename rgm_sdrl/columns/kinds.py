"""The one rule that decides a column's kind, for files and DataFrames alike."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from rgm_sdrl.columns.dates import look_like_dates, read_dates
from rgm_sdrl.columns.dtypes import standard_column
from rgm_sdrl.columns.numerals import NUMBER, look_dialled, look_numeric, matches, read_numbers, spell_codes
from rgm_sdrl.errors import InputError

#: "date" includes durations and times of day. "empty" is never found, only asked for: it ignores every cell.
Kind = Literal["number", "boolean", "date", "text", "empty"]

_EXCEL_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!")
#: How a missing value is written, in lower case.
MISSING_MARKS = ("", "na", "n/a", "nan", "null", "<na>", "nat", ".", "?", ":", "***", *_EXCEL_ERRORS)
_FLAGS = {"true": 1.0, "false": 0.0}
#: Fewer distinct words than this among numbers, or than this share, are errors and not categories.
_FEWEST_WORDS = 10
_LEAST_SHARE_OF_WORDS = 0.1


@dataclass
class Parsed:
    kind: Kind
    #: Numbers, flags, times or text, missing wherever a cell is empty or invalid.
    values: pd.Series
    #: The invalid cells: neither empty nor of the column's kind.
    unreadable: np.ndarray
    #: For dates in digits: whether the day came first, and if that was only assumed, a cell that reads both ways.
    day_first: bool | None = None
    ambiguous: str | None = None
    #: Whether it is text because many words stand among its numbers.
    mostly_digits: bool = False


def as_labels(cells: pd.Series | pd.Index | list) -> pd.Series:
    """Cells as text that does not depend on who wrote it: one program's 2.0 is another's 2."""
    text = pd.Series(cells).astype("string").fillna("").str.replace("\xa0", " ").str.strip()
    return (
        text.str.replace(r"^(-?[0-9]+)[.,]0$", r"\1", regex=True)
        .str.replace(r"^(?i:true)$", "True", regex=True)
        .str.replace(r"^(?i:false)$", "False", regex=True)
    )


def are_codes(words: pd.Series | pd.Index) -> bool:
    """Whether they are all two capitals, as the codes of countries and regions are."""
    return len(words) > 0 and bool(words.astype("string").str.fullmatch("[A-Z]{2}").all())


def is_missing(text: pd.Series) -> np.ndarray:
    """Which cells mark a missing value. But NA is one more code among EU and AS, and *** a rating beside **."""
    missing = text.str.lower().isin(MISSING_MARKS).to_numpy()
    spelt_na = text.isin(["NA"]).to_numpy()
    if spelt_na.any() and are_codes(text[~missing]):
        missing = missing & ~spelt_na
    if text.isin(["*", "**"]).any():
        missing = missing & ~text.isin(["***"]).to_numpy()
    return missing


def decimal_evidence(cells: pd.Series) -> tuple[int, int, pd.Series]:
    """How many cells are numbers only with a decimal point, how many only with a comma, and those like 1,234."""
    point, comma = (matches(cells, NUMBER[mark]) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum()), cells[point & comma & cells.str.contains(",")]


def _kind_of_dtype(column: pd.Series) -> Kind | None:
    """None where only the cells can tell."""
    if column.dtype.kind in "iuf":
        return "number"
    if column.dtype.kind == "b":
        return "boolean"
    if column.dtype.kind in "mM" or isinstance(column.dtype, pd.PeriodDtype):
        return "date"
    return "text" if column.dtype == "category" else None


def _as_text(labels: pd.Series, missing: np.ndarray, mostly_digits: bool = False) -> Parsed:
    values = labels.mask(missing).astype(object).astype("category")
    return Parsed("text", values, np.zeros(len(labels), bool), mostly_digits=mostly_digits)


def _as_numbers(text: pd.Series, missing: np.ndarray, kind: Kind, decimal: str) -> Parsed:
    """Flags count as 0 and 1."""
    values = read_numbers(text, decimal).fillna(text.str.lower().map(_FLAGS).astype(float))
    return Parsed(kind, values, values.isna().to_numpy() & ~missing)


def _as_dates(text: pd.Series, missing: np.ndarray, day_first: bool | None, last_year: int | None) -> Parsed:
    dates = read_dates(text, day_first, last_year)
    return Parsed("date", dates.values, dates.values.isna().to_numpy() & ~missing, dates.day_first, dates.ambiguous)


def _as_shown(text: pd.Series, missing: np.ndarray, decimal: str, day_first: bool | None) -> Parsed:
    """Distinct cells as the kind that they show."""
    filled = text[~missing]
    if len(filled) and filled.str.lower().isin(_FLAGS).all():
        flags = text.str.lower().map(_FLAGS).astype(float).astype("boolean")
        return Parsed("boolean", flags, np.zeros(len(text), bool))
    dates = look_like_dates(filled)
    if 2 * dates.sum() > len(filled):
        return _as_dates(text, missing, day_first, None)

    parsed = _as_numbers(text, missing, "number", decimal)
    numbers = parsed.values[~missing].mask(filled.str.lower().isin(_FLAGS))
    is_word = ~look_numeric(filled, numbers)
    if 2 * is_word.sum() > len(filled):
        return _as_text(as_labels(text), missing)
    is_dialled = look_dialled(filled, numbers)
    if spell_codes(filled, numbers) or 2 * is_dialled.sum() > len(filled):
        return _as_text(text, missing)
    if (is_word | (is_dialled & numbers.isna())).sum() >= max(_FEWEST_WORDS, _LEAST_SHARE_OF_WORDS * len(filled)):
        return _as_text(as_labels(text), missing, mostly_digits=True)
    return parsed


def parse(
    column: pd.Series,
    kind: Kind | None = None,
    decimal: str = ".",
    day_first: bool | None = None,
    *,
    last_year: int | None = None,
) -> Parsed:
    """A column's cells as `kind`, or as the kind that they show. Each distinct cell is read once.

    If dates are asked for, two-digit years lie in the hundred years up to `last_year`.
    """
    none_invalid = np.zeros(len(column), bool)
    if kind == "empty":
        return Parsed(kind, pd.Series(np.nan, column.index, name=column.name), none_invalid)
    column = standard_column(column)
    own = _kind_of_dtype(column)
    if own and (kind in (None, own) or {kind, own} == {"number", "boolean"}):
        infinite = np.isinf(column.to_numpy(float, na_value=np.nan)) if column.dtype.kind == "f" else none_invalid
        return Parsed(own, column.mask(infinite) if infinite.any() else column, infinite)

    try:
        codes, distinct = pd.factorize(column, use_na_sentinel=False)
    except TypeError as error:
        message = f"column {column.name!r} holds several values in a cell; give each a column, or leave it out"
        raise InputError(message) from error
    text = pd.Series(distinct, dtype=distinct.dtype).astype("string").fillna("").str.strip()
    missing = is_missing(text)
    if kind is None:
        parsed = _as_shown(text, missing, decimal, day_first)
    elif kind == "text":
        parsed = _as_text(as_labels(text), text.isin([""]).to_numpy())
    elif kind == "date":
        parsed = _as_dates(text, missing, day_first, last_year)
    else:
        parsed = _as_numbers(text, missing, kind, decimal)
    parsed.unreadable = parsed.unreadable[codes]
    parsed.values = parsed.values.take(codes).set_axis(column.index).rename(column.name)
    return parsed
