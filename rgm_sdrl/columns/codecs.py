"""A codec for each kind of column: it turns the column's cells into a network's inputs."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import as_numbers, is_text
from rgm_sdrl.errors import InputError

MAX_CATEGORIES = 100


@dataclass(frozen=True)
class Number:
    def encode(self, column: pd.Series) -> np.ndarray:
        if column.dtype.kind in "mM":
            raise InputError(f"column {column.name!r} of X holds dates or times; turn them into numbers")
        numbers = as_numbers(column).to_numpy()
        if (stray := np.isnan(numbers) & column.notna().to_numpy()).any():
            raise InputError(
                f"column {column.name!r} is numeric but for {column.iloc[stray.argmax()]!r} at row {stray.argmax()} "
                "(from 0); correct it, or give the column the dtype 'category'"
            )
        return numbers[:, None]


@dataclass(frozen=True)
class Text:
    levels: list[str]

    def encode(self, column: pd.Series) -> np.ndarray:
        if column.isna().any():
            raise InputError(f"column {column.name!r} is empty at row {column.isna().argmax()} (from 0); fill it")
        codes = pd.Index(self.levels).get_indexer(column.astype(str))
        if (codes < 0).any():
            message = f"column {column.name!r}: {(codes < 0).sum()} row(s) have a category unseen in training, such as"
            warnings.warn(
                f"{message} {column.iloc[codes.argmin()]!r}; they count as none of the known ones", stacklevel=2
            )
        return codes[:, None] == np.arange(len(self.levels))


Codec = Number | Text


def codec_for(column: pd.Series) -> Codec:
    if not is_text(column):
        return Number()
    if len(levels := sorted(set(column.dropna().astype(str)))) > MAX_CATEGORIES:
        raise InputError(f"column {column.name!r} has over {MAX_CATEGORIES} categories; leave it out if it is an id")
    return Text(levels)
