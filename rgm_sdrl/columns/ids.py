"""Columns that name the rows, and say nothing about them."""

import re

import pandas as pd

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|index|unnamed: 0|row[ _.]?names?)|.*[a-z](Id|ID)")


def named_like_an_id(name: object) -> bool:
    return bool(_ID_NAME.fullmatch(str(name)))


def never_repeats(column: pd.Series) -> bool:
    filled = column.dropna()
    return 2 * len(filled) > len(column) and filled.head(1000).is_unique and filled.is_unique
