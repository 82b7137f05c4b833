"""The one rule that decides a column's kind, for files and DataFrames alike."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

Kind = Literal["number", "boolean", "date", "text"]

_EXCEL_ERRORS = ("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!")
#: In lower case.
GAP_MARKS = ("", "na", "n/a", "nan", "null", "<na>", "nat", ".", "?", *_EXCEL_ERRORS)
_FLAGS = {"true": 1.0, "false": 0.0}
_SPACES = " '\xa0\u202f\u2019"
_PLAIN = {mark: rf"[+-]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][+-]?[0-9]+)?" for mark in ".,"}
_GROUPING = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}
NUMBER = {
    mark: rf"{_PLAIN[mark]}|[+-]?[1-9][0-9]{{0,2}}({_GROUPING[mark]}[0-9]{{3}})+([{mark}][0-9]*)?" for mark in ".,"
}
_DIGITS = f"[0-9][0-9.,{_SPACES}]*"
_CURRENCY = "([A-Z]{0,2}[$¢£¤¥\u20a0-\u20c0] ?|[A-Z]{3} |Rs\\.? ?|kr\\.? ?)"
#: A number under a currency, brackets, a bound or another convention; a time of day; or infinity.
_DRESSED = (
    rf"[-+(<>~]?=? ?{_CURRENCY}?-?{_DIGITS}[)-]?|[0-9]+:[0-9]{{2}}(:[0-9.]+)?( ?[AaPp][Mm])?|[+-]?(?i:inf(inity)?)"
)
_UNIT = rf"^[+-]?{_DIGITS}([^0-9.,_ +\-][^0-9]{{0,7}}[23]?)$"
_MONTH = "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\\.?"
_NUMERIC_DAY = r"([0-9]{1,2})([-/.])([0-9]{1,2})[-/.](?:[0-9]{4}|[0-9]{2})"
_DATE = (
    rf"([A-Z][a-z]+,? )?([0-9]{{4}}[-/.][0-9]{{1,2}}[-/.][0-9]{{1,2}}|{_NUMERIC_DAY}|(19|20)[0-9]{{2}}-(0[1-9]|1[0-2])"
    rf"|[0-9]{{1,2}}[- ]{_MONTH}[- ][0-9]{{2,4}}|{_MONTH} [0-9]{{1,2}},? [0-9]{{4}})(,?[ T][0-9]{{1,2}}:.*)?"
)


@dataclass
class Parsed:
    kind: Kind
    #: Floats, flags, times or text, with a gap wherever a cell is empty or stray.
    values: pd.Series
    #: The cells that are neither empty nor of the column's kind.
    strays: np.ndarray
    #: For dates in digits: whether the day came first, and if that was only assumed, a cell that reads both ways.
    day_first: bool | None = None
    ambiguous: str | None = None
    #: Whether it is text although most of its values are numbers.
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


def is_gap(text: pd.Series) -> np.ndarray:
    """Among codes such as EU and AS, NA is one more."""
    gaps, code = text.str.lower().isin(GAP_MARKS).to_numpy(), (text == "NA").to_numpy(bool)
    return gaps & ~code if code.any() and are_codes(text[~gaps]) else gaps


def _matches(text: pd.Series, pattern: str) -> np.ndarray:
    return text.str.fullmatch(f"({pattern})").to_numpy(bool)


def decimal_evidence(cells: pd.Series) -> tuple[int, int, pd.Series]:
    """How many cells are numbers only with a decimal point, how many only with a comma, and those like 1,234."""
    point, comma = (_matches(cells, NUMBER[mark]) for mark in ".,")
    return int((point & ~comma).sum()), int((comma & ~point).sum()), cells[point & comma & cells.str.contains(",")]


def _numbers(text: pd.Series, decimal: str) -> np.ndarray:
    text = text.str.normalize("NFKC").str.replace("\u2212", "-")
    digits = text.where(_matches(text, NUMBER[decimal])).str.replace(_GROUPING[decimal], "", regex=True)
    numbers = digits.str.replace(",", ".").to_numpy(object, na_value=np.nan).astype(float)
    return np.where(np.isfinite(numbers), numbers, np.nan)


def _kind_of(text: pd.Series, decimal: str) -> tuple[Kind, bool]:
    """From the distinct cells that are not empty. A few words among numbers are errors, not categories."""
    if len(text) and text.str.lower().isin(_FLAGS).all():
        return "boolean", False
    if 2 * _matches(text, _DATE).sum() > len(text):
        return "date", False
    units = text.str.extract(_UNIT)[0]
    numeric = ~np.isnan(_numbers(text, decimal)) | _matches(text, _DRESSED)
    if len(counts := units.value_counts()) and counts.iloc[0] > 1:  # as in 3 kg
        numeric |= (units == counts.index[0]).to_numpy(bool, na_value=False) & (2 * counts.iloc[0] > counts.sum())
    words = len(text) - numeric.sum()
    if 2 * words > len(text):
        return "text", False
    return ("text", True) if words >= max(10, len(text) / 10) else ("number", False)


def _dates(text: pd.Series, day_first: bool | None) -> tuple[pd.Series, bool | None, str | None]:
    text, ambiguous = text.where(_matches(text, _DATE)), None
    parts = text.str.extract(f"^{_NUMERIC_DAY}").dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    if (first > 12).any() or (second > 12).any():
        day_first = bool((first > 12).sum() > (second > 12).sum())
        text[parts.index[(second if day_first else first) > 12]] = None  # pandas would swap them unasked
    elif day_first is None and (parts[1] == ".").any():
        day_first = True
    elif day_first is None and (first != second).any():
        ambiguous = text[(first != second).idxmax()]
    times = pd.to_datetime(text.mask(text.index.isin(parts.index)), format="ISO8601", utc=True, errors="coerce")
    rest = times.isna() & text.notna()
    others = pd.to_datetime(
        text[rest], format="mixed", dayfirst=bool(day_first and len(parts)), utc=True, errors="coerce"
    )
    return times.dt.as_unit("us").fillna(others.dt.as_unit("us")).dt.tz_localize(None), day_first, ambiguous


def parse(column: pd.Series, kind: Kind | None = None, decimal: str = ".", day_first: bool | None = None) -> Parsed:
    """A column's cells as `kind`, or as the kind that they show. Each distinct cell is read once."""
    own: Kind | None = {"b": "boolean", "M": "date", "m": "date"}.get(column.dtype.kind)  # type: ignore[assignment]
    own = "number" if column.dtype.kind in "iuf" else "text" if column.dtype == "category" else own
    if own and (kind in (None, own) or {kind, own} == {"number", "boolean"}):
        strays = np.isinf(column.to_numpy(float, na_value=np.nan)) if own == "number" else np.zeros(len(column), bool)
        return Parsed(own, column.mask(strays) if strays.any() else column, strays)
    codes, distinct = pd.factorize(column, use_na_sentinel=False)
    text = pd.Series(distinct).astype("string").fillna("").str.strip()
    gaps, parsed = is_gap(text), Parsed("text", text, np.zeros(0, bool))
    parsed.kind, parsed.mostly_digits = (kind, False) if kind else _kind_of(text[~gaps], decimal)
    if parsed.kind == "text":
        values = as_labels(text).mask((text == "") if kind else gaps)
    elif parsed.kind == "date":
        values, parsed.day_first, parsed.ambiguous = _dates(text, day_first)
    else:
        values = pd.Series(_numbers(text, decimal)).fillna(text.str.lower().map(_FLAGS).astype(float))
    parsed.strays = (values.isna().to_numpy() & ~gaps)[codes]
    if parsed.kind == "text" or (parsed.kind == "boolean" and not kind):
        values = values.astype(object).astype("category") if parsed.kind == "text" else values.astype("boolean")
    parsed.values = values.take(codes).set_axis(column.index).rename(column.name)
    return parsed
