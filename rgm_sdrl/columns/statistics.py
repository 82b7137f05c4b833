"""What a matrix's columns are like. It is read block by block, so sparse data are never dense as a whole."""

from collections.abc import Iterable, Iterator

import numpy as np

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.rows import blocks, subsample

_BLOCK_VALUES = 2_000_000
_SORTED_VALUES = 5_000_000
_FEWEST_SORTED_ROWS = 500
_MOST_SORTED_ROWS = 50_000


def row_blocks(matrix: Matrix, width: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
    """Float64 keeps the digits of a column with a large offset; blocks keep the copy small."""
    width = max(width, int(np.prod(matrix.shape[1:])))
    for rows in blocks(matrix.shape[0], max(1, _BLOCK_VALUES // width)):
        yield rows, dense(matrix[rows]).astype(float)


def extremes(matrix: Matrix, within: np.ndarray | None = None) -> np.ndarray:
    """`[2, columns]`: the least and the greatest value, of those `within` some limits; 0 where there is none."""
    low = high = np.full(matrix.shape[1:], np.nan)
    for _, block in row_blocks(matrix):
        if within is not None:
            block[(block < within[0]) | (block > within[1])] = np.nan
        low = np.fmin(low, np.fmin.reduce(block))
        high = np.fmax(high, np.fmax.reduce(block))
    return np.nan_to_num([low, high])


def missing_counts(matrix: Matrix) -> np.ndarray:
    counts = np.zeros(matrix.shape[1:], int)
    if matrix.dtype.kind == "f" and np.isnan(matrix.sum()):
        for _, block in row_blocks(matrix):
            counts += np.isnan(block).sum(0)
    return counts


def constant(low: np.ndarray, high: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Up to the rounding of a few operations."""
    rounding = 4 * np.finfo(np.float32).eps if dtype == np.float32 else 64 * np.finfo(float).eps
    return high - low <= rounding * np.maximum(np.abs(low), np.abs(high))


def sorted_sample(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column of some rows in order, missing values last, and how many values it has."""
    count = np.clip(_SORTED_VALUES // matrix.shape[1], _FEWEST_SORTED_ROWS, _MOST_SORTED_ROWS)
    rows = np.sort(subsample(matrix.shape[0], count))
    ordered = np.sort(dense(matrix[rows]).astype(float), axis=0)
    return ordered, (~np.isnan(ordered)).sum(0)


def moments(parts: Iterable[tuple[np.ndarray, np.ndarray]], origin: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """The mean and the standard deviation over (weights, block) parts, without the missing values.

    Sums are taken in `unit`s from `origin`, so that values such as 1e200 do not overflow.
    """
    totals = np.zeros((3, *origin.shape))
    for weights, block in parts:
        values = (block - origin) / unit
        missing = np.isnan(values)
        values[missing] = 0
        totals += [np.tensordot(weights, part, 1) for part in (~missing, values, values**2)]
    mean, square = totals[1:] / np.where(totals[0] > 0, totals[0], 1)
    return np.stack([origin + unit * mean, unit * np.sqrt(np.maximum(square - mean**2, 0))])
