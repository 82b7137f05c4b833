"""Columns that name the rows, and say nothing about them."""

import re

import pandas as pd

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|index|unnamed: 0|row[ _.]?names?)|.*[a-z](Id|ID)")
#: The share of an id's cells that may repeat an earlier one.
_COPIED_SHARE = 0.1
#: So many distinct values are no accident, however few rows have one.
_MANY = 20
#: How often a whole table may have been appended to itself.
_MOST_COPIES = 3


def named_like_an_id(name: object) -> bool:
    return bool(_ID_NAME.fullmatch(str(name)))


def never_repeats(column: pd.Series) -> bool:
    """But for a few copies, such as a row that was entered twice."""
    filled = column.dropna()
    if 2 * len(filled) <= len(column) and len(filled) < _MANY:
        return False
    return len(filled) - filled.nunique() <= _COPIED_SHARE * len(filled)


def names_the_rows(column: pd.Series, table: pd.DataFrame) -> bool:
    """Whether a column of the table never repeats, except where the whole row does."""
    if never_repeats(column):
        return True
    # In a table of a few categories whole rows repeat too, but far more often.
    if column.nunique() < max(_MANY, column.count() / _MOST_COPIES):
        return False
    return never_repeats(column[~table.duplicated()])
