"""The one rule that decides a column's kind, for files and DataFrames alike."""

import numpy as np
import pandas as pd

NUMBER = {mark: rf"[+-]?([0-9]+[{mark}]?[0-9]*|[{mark}][0-9]+)([eE][+-]?[0-9]+)?" for mark in ".,"}
#: Digits under a currency, a percent sign, grouping marks or a date's separators.
_DRESSED_NUMBER = r"[-+(]?[$€£¥]? ?-?[0-9][0-9.,'/: T\-" + "\xa0\u202f" + r"]*[$€£¥%)Z]?"
_EMPTY = ("", "na", "n/a", "nan", "null", "#n/a", "?")


def as_text(column: pd.Series) -> pd.Series:
    return column.astype("string").fillna("").str.strip()


def is_text(column: pd.Series, decimal: str = ".") -> bool:
    """Whether words outnumber numbers. A few words in a numeric column are errors, not categories."""
    if column.dtype.kind != "O" or isinstance(column.dtype, pd.CategoricalDtype):
        return column.dtype.kind == "O"
    text = as_text(column)
    text = text[~text.str.lower().isin(_EMPTY)]
    numeric = text.str.replace("\u2212", "-").str.fullmatch(f"{NUMBER[decimal]}|{_DRESSED_NUMBER}")
    units = text.str.extract(r"^[+-]?[0-9][0-9.,]* ?([^0-9]{1,6})$")[0].value_counts()  # as in 3 kg
    return 2 * (numeric.sum() + (units.max() if len(units) == 1 else 0)) < len(text)


def as_numbers(column: pd.Series, decimal: str = ".") -> pd.Series:
    """NaN where a cell is not a finite number."""
    if column.dtype.kind not in "biuf":
        text = as_text(column).str.replace("\u2212", "-").str.lower().replace({"true": "1", "false": "0"})
        column = text.where(text.str.fullmatch(NUMBER[decimal])).str.replace(",", ".")
    numbers = pd.Series(column.to_numpy(float, na_value=np.nan), column.index)
    return numbers.where(np.isfinite(numbers))
