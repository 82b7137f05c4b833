"""Which rows of a table are copies of each other."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rgm_sdrl.rows import BLOCK_VALUES, blocks, take

#: A row or a value that occurs this often is common: it belongs to the distribution, and is no accidental copy.
COMMON = 5


def _hashed_numbers(numbers: Any) -> np.ndarray:
    width = int(np.prod(numbers.shape[1:]))
    hashes = np.zeros(len(numbers), np.uint64)
    if width == 0:
        return hashes
    # Each column gets an odd factor of its own, so that swapping two cells changes the sum.
    factors = np.random.default_rng(0).integers(2**62, size=width, dtype=np.uint64) * 2 + 1
    for rows in blocks(len(numbers), max(1, BLOCK_VALUES // width)):
        block = np.asarray(take(numbers, rows), float).reshape(-1, width)
        hashes[rows] = pd.util.hash_array(block.ravel()).reshape(block.shape) @ factors
    return hashes


def _row_hashes(table: Any) -> np.ndarray:
    if sparse.issparse(table):
        entries = sparse.csr_array(table)
        by_entry = pd.util.hash_array(entries.data.astype(float)) * (pd.util.hash_array(entries.indices) | np.uint64(1))
        running = np.concatenate([np.zeros(1, np.uint64), by_entry.cumsum()])
        return np.diff(running[entries.indptr])
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return _hashed_numbers(table)
    frame = pd.DataFrame(table)
    numeric = np.array([isinstance(dtype, np.dtype) and dtype.kind in "iuf" for dtype in frame.dtypes], bool)
    if numeric.all():
        return _hashed_numbers(frame)
    others = pd.util.hash_pandas_object(frame.loc[:, ~numeric], index=False).to_numpy()
    return others + _hashed_numbers(frame.loc[:, numeric])


def row_codes(x: Any, y: Any = None) -> np.ndarray:
    """A number for each row, shared by the rows that are identical in x and in y."""
    hashes = _row_hashes(x)
    if y is not None:
        hashes = hashes + pd.util.hash_array(_row_hashes(y))
    return pd.factorize(hashes)[0]
