"""The one recogniser of ids: columns that name rows or things, and say nothing about them."""

import re
from typing import Literal

import pandas as pd

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|index|unnamed: 0|row[ _.]?names?)|.*[a-z](Id|ID)")
#: The share of an id's cells that may repeat an earlier one.
_COPIED_SHARE = 0.1
#: So many distinct values are no accident, however few rows have one.
_MANY = 20
#: How often a whole table may have been appended to itself.
_MOST_COPIES = 3
#: In fewer rows, a column may never repeat by chance.
_FEWEST_ROWS = 10


def named_like_an_id(name: object) -> bool:
    return bool(_ID_NAME.fullmatch(str(name)))


def never_repeats(column: pd.Series) -> bool:
    """But for a few copies, such as a row that was entered twice."""
    filled = column.dropna()
    if 2 * len(filled) <= len(column) and len(filled) < _MANY:
        return False
    return len(filled) - filled.nunique() <= _COPIED_SHARE * len(filled)


def _names_the_rows(column: pd.Series, table: pd.DataFrame | None) -> bool:
    """Whether a column of the table never repeats, except where the whole row does."""
    if never_repeats(column):
        return True
    # In a table of a few categories whole rows repeat too, but far more often.
    if table is None or column.nunique() < max(_MANY, column.count() / _MOST_COPIES):
        return False
    return never_repeats(column[~table.duplicated()])


def id_role(column: pd.Series, is_text: bool, table: pd.DataFrame | None = None) -> Literal["row", "key"] | None:
    """What an id stands for: each "row" alone, or as a "key" whatever several rows share. Any other column gets None.

    Text is an id if it never repeats. Numbers often never do, so they need an id's name. With the column's whole
    `table`, rows that were entered twice count once, and a short table counts too.

    Examples:
        >>> id_role(pd.Series(range(20), name="order_id"), False), id_role(pd.Series([1, 2] * 10, name="ID"), False)
        ('row', 'key')
    """
    is_named = named_like_an_id(column.name)
    has_enough_rows = table is not None or len(column) >= _FEWEST_ROWS
    if (is_named or is_text) and has_enough_rows and _names_the_rows(column, table):
        return "row"
    return "key" if is_named else None
