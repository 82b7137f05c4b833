"""Numbers written as text, and codes that only look like them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

#: From here on, float64 no longer tells neighbouring whole numbers apart.
EXACT_LIMIT = 2**53

_MOST_DECIMALS = 6
#: Rounding multiplies by a power of ten, which could overflow beyond this.
_LARGEST_ROUNDED = 1e18

_SPACES = " '\xa0\u202f\u2019"
_PLAIN = {mark: rf"[+-]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][+-]?[0-9]+)?" for mark in ".,"}
_GROUPING = {".": f"[,{_SPACES}]", ",": f"[.{_SPACES}]"}
#: The pattern of a number, for each decimal mark.
NUMBER = {
    mark: rf"{_PLAIN[mark]}|[+-]?[1-9][0-9]{{0,2}}({_GROUPING[mark]}[0-9]{{3}})+([{mark}][0-9]*)?" for mark in ".,"
}
_DIGITS = f"[0-9][0-9.,{_SPACES}]*"
_CURRENCY = "([A-Z]{0,2}[$¢£¤¥\u20a0-\u20c0] ?|[A-Z]{3} |Rs\\.? ?|kr\\.? ?)"
#: A number under a currency, brackets or another convention; or infinity.
_DECORATED = rf"[-+(~]?=? ?{_CURRENCY}?-?{_DIGITS}[)-]?|[+-]?(?i:inf(inity)?)"
_BOUND = rf"[<>]=? ?{_CURRENCY}?-?{_DIGITS}"
_UNIT = rf"^[+-]?{_DIGITS}([^0-9.,_ +\-][^0-9]{{0,7}}[23]?)$"
#: Seven digits or more, after a plus or in groups, as phones and cards are written.
_DIALLED = r"\+[0-9]{8,}|\+?\(?[0-9]{1,6}\)?([ .-]\(?[0-9]{2,10}\)?){1,5}"
_FEWEST_DIALLED_DIGITS = 7
#: Two whole numbers joined by a point, as in a version or a section. 3.05 can only be a decimal.
_VERSION = r"[0-9]+(\.(0|[1-9][0-9]*))?"


def fewest_decimals(values: np.ndarray) -> int | None:
    """The fewest digits after the point that write every value, in double precision or else in single."""
    if np.abs(values).max(initial=0) >= _LARGEST_ROUNDED:
        return None
    for precision in (np.float64, np.float32):
        for digits in range(_MOST_DECIMALS + 1):
            if (values.round(digits).astype(precision) == values).all():
                return digits
    return None


def half_unit(decimals: int | None, scale: float) -> float:
    """How far a value may lie from the one that it is rounded to. One that is not rounded goes by its `scale`."""
    return 1e-9 * scale if decimals is None else 0.5 * 10.0**-decimals


def matches(text: pd.Series, pattern: str) -> np.ndarray:
    return text.str.fullmatch(f"({pattern})").to_numpy(bool, na_value=False)


def _plain_digits(text: pd.Series, decimal: str) -> pd.Series:
    """Each number as Python writes it, and a missing value for any other cell."""
    text = text.str.normalize("NFKC").str.replace("\u2212", "-")
    numbers = text.where(matches(text, NUMBER[decimal]))
    return numbers.str.replace(_GROUPING[decimal], "", regex=True).str.replace(",", ".")


def exact_integers(numbers: Sequence[int | None]) -> pd.Series | None:
    """As nullable integers, or None if 64 bits do not hold them."""
    present = [number for number in numbers if number is not None]
    for dtype in (pd.Int64Dtype(), pd.UInt64Dtype()):
        limits = np.iinfo(dtype.numpy_dtype)
        if limits.min <= min(present) and max(present) <= limits.max:
            values = np.array([number or 0 for number in numbers], dtype.numpy_dtype)
            missing = np.array([number is None for number in numbers])
            return pd.Series(pd.arrays.IntegerArray(values, missing))
    return None


def read_numbers(text: pd.Series, decimal: str) -> pd.Series:
    """Floats, or nullable integers where floats would round whole numbers. Any other cell is missing."""
    digits = _plain_digits(text, decimal)
    floats = digits.to_numpy(object, na_value=np.nan).astype(float)
    floats[np.isinf(floats)] = np.nan
    if (np.abs(floats) >= EXACT_LIMIT).any() and matches(digits.dropna(), r"[+-]?[0-9]{1,20}(\.0*)?").all():
        integers = exact_integers([None if pd.isna(cell) else int(cell.partition(".")[0]) for cell in digits])
        if integers is not None:
            return integers.set_axis(text.index)
    return pd.Series(floats, text.index)


def look_numeric(text: pd.Series, numbers: pd.Series) -> np.ndarray:
    """Which cells are meant as numbers: those read as `numbers`, and such as `$3` or `3 kg`."""
    numeric = numbers.notna().to_numpy() | matches(text, _DECORATED)
    units = text[numbers.isna()].str.extract(_UNIT)[0]
    counts = units.value_counts()
    if len(counts) and counts.iloc[0] > 1 and 2 * counts.iloc[0] > counts.sum():
        numeric |= text.index.isin(units.index[units.isin(counts.index[:1])])
    # Among numbers, <5 is a number that was too small to measure. Among bands such as 5-10, it is one more band.
    bounds = matches(text, _BOUND)
    return numeric | bounds if numeric.sum() > (~numeric & ~bounds).sum() else numeric


def look_dialled(text: pd.Series, numbers: pd.Series) -> np.ndarray:
    """Which cells are phone or card numbers, and no quantities under another convention."""
    is_quantity = numbers.notna().to_numpy() | matches(text, NUMBER[","])
    is_long = text.str.count("[0-9]").to_numpy(int) >= _FEWEST_DIALLED_DIGITS
    return matches(text, _DIALLED) & is_long & (~is_quantity | matches(text, r"\+[0-9 ]+"))


def spell_codes(text: pd.Series, numbers: pd.Series) -> bool:
    """Whether reading these distinct cells as `numbers` would lose what their spelling says."""
    text = text[numbers.notna()]
    numbers = numbers.dropna()
    if matches(text, "[0-9]+").all():
        too_long = numbers.dtype.kind == "f" and (numbers >= EXACT_LIMIT).any()
        return bool(too_long or matches(text, "0[0-9]+").any())
    if not matches(text, _VERSION).all():
        return False
    with_point = text.str.contains(".", regex=False) & ~text.duplicated()
    return bool(numbers[with_point].duplicated().any())  # as 3.10 beside 3.1
