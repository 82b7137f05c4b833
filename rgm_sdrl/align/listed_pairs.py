"""Reads the pairs of rows that the user lists, by number or by name."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch

from rgm_sdrl.columns.arrays import Data, row_names
from rgm_sdrl.errors import InputError
from rgm_sdrl.host import to_host


def _rows_named(names: list[Any], data: Data, side: str) -> np.ndarray:
    index = row_names(data)
    if index is None or not index.is_unique:
        raise InputError(f"pairs names {names[0]!r}, but the rows of {side} have no distinct names; give row numbers")
    rows = index.get_indexer(names)
    if (rows < 0).any():
        raise InputError(f"pairs names {names[rows.argmin()]!r}, which is not a row of {side}")
    return rows


def _row_numbers(names: Data, data: Data, side: str) -> np.ndarray:
    """A whole number is a row's place, and anything else its name."""
    cells = np.array([name.item() if torch.is_tensor(name) else name for name in names], object)
    is_name = np.array([not isinstance(cell, Integral) for cell in cells])
    if is_name.any():
        cells[is_name] = _rows_named(list(cells[is_name]), data, side)
    return cells.astype(np.int64)


def _pairs_by_name(X: Data, Y: Data) -> np.ndarray:
    names_x = row_names(X)
    names_y = row_names(Y)
    common = [] if names_x is None or names_y is None else list(names_x.intersection(names_y))
    if not common:
        raise InputError("pairs='names' needs rows that have the same name in X and Y; or list the pairs")
    if isinstance(names_x, pd.RangeIndex) and isinstance(names_y, pd.RangeIndex):
        raise InputError("pairs='names', but the rows are only numbered; make their ids the index")
    return np.column_stack([_rows_named(common, X, "X"), _rows_named(common, Y, "Y")])


def listed_pairs(pairs: Data, X: Data, Y: Data, rows_x: int, rows_y: int) -> np.ndarray:
    """`fit`'s argument `pairs`, as `[pairs, 2]` row numbers."""
    if isinstance(pairs, Iterator):
        pairs = list(pairs)
    if pairs is None or len(pairs) == 0:
        return np.zeros((0, 2), int)
    if isinstance(pairs, str) and pairs == "names":
        return _pairs_by_name(X, Y)
    given = np.asarray(to_host(pairs), dtype=object)
    if given.ndim != 2 or given.shape[1] != 2:
        raise InputError("pairs must be 'names', or list (row of X, row of Y) by number or name, as [(0, 12), (7, 3)]")
    numbers = np.column_stack([_row_numbers(given[:, 0], X, "X"), _row_numbers(given[:, 1], Y, "Y")])
    outside = ((numbers < 0) | (numbers >= [rows_x, rows_y])).any(1)
    if outside.any():
        pair = numbers[outside][0].tolist()
        raise InputError(f"the pair {pair} is outside X's {rows_x} and Y's {rows_y} rows (from 0)")
    return numbers
