"""What a matrix's columns are like. It is read block by block, so sparse data are never dense as a whole."""

from collections.abc import Iterable, Iterator

import numpy as np

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.rows import blocks, subsample

_BLOCK_VALUES = 2_000_000
# A value is stray if it lies this many times its column's usual range beyond that range.
_STRAY_RANGES = 20


def row_blocks(matrix: Matrix, width: int = 0) -> Iterator[tuple[slice, np.ndarray]]:
    """Float64 keeps the digits of a column with a large offset; blocks keep the copy small."""
    for rows in blocks(matrix.shape[0], max(1, _BLOCK_VALUES // max(width, int(np.prod(matrix.shape[1:]))))):
        yield rows, dense(matrix[rows]).astype(float)


def extremes(matrix: Matrix) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each column's least and greatest value, 0 if it has none, and its number of gaps."""
    low = high = np.full(matrix.shape[1:], np.nan)
    gaps = np.zeros(matrix.shape[1:], int)
    for _, block in row_blocks(matrix):
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
        gaps += np.isnan(block).sum(0)
    return np.nan_to_num(low), np.nan_to_num(high), gaps


def constant(low: np.ndarray, high: np.ndarray, dtype: np.dtype) -> np.ndarray:
    """Up to the rounding of a few operations."""
    rounding = 4 * np.finfo(np.float32).eps if dtype == np.float32 else 64 * np.finfo(float).eps
    return high - low <= rounding * np.maximum(np.abs(low), np.abs(high))


def sorted_sample(matrix: Matrix) -> tuple[np.ndarray, np.ndarray]:
    """Each column of some rows in order, gaps last, and how many values it has."""
    rows = np.sort(subsample(matrix.shape[0], np.clip(5_000_000 // matrix.shape[1], 500, 50_000)))
    ordered = np.sort(dense(matrix[rows]).astype(float), axis=0)
    return ordered, (~np.isnan(ordered)).sum(0)


def stray_bounds(matrix: Matrix, low: np.ndarray, high: np.ndarray, shared: bool = False) -> np.ndarray:
    """`[2, columns]`: where to cap each column that has a stray value, and infinity elsewhere.

    The usual range leaves out a hundredth of the values at each end. Columns in one unit have it `shared`.
    """
    ordered, counts = sorted_sample(matrix)
    trimmed, columns = np.where(counts >= 20, np.maximum(counts // 100, 1), 0), np.arange(len(counts))
    first, last = ordered[trimmed, columns], ordered[counts - 1 - trimmed, columns]
    usual = np.nan_to_num(np.where(constant(first, last, matrix.dtype), 0, last - first))
    usual = np.full_like(usual, usual.max()) if shared else usual
    below, above = ((usual > 0) & (beyond > _STRAY_RANGES * usual) for beyond in (first - low, high - last))
    return np.stack([np.where(below, first - usual, -np.inf), np.where(above, last + usual, np.inf)])


def moments(parts: Iterable[tuple[np.ndarray, np.ndarray]], origin: np.ndarray, unit: np.ndarray) -> np.ndarray:
    """The mean and deviation over (masses, block) parts, gaps aside. Sums are in `unit`s, so 1e200 is no harm."""
    totals = np.zeros((3, *origin.shape))
    for masses, block in parts:
        values = (block - origin) / unit
        gaps = np.isnan(values)
        values[gaps] = 0
        totals += [np.tensordot(masses, part, 1) for part in (~gaps, values, values**2)]
    mean, square = totals[1:] / np.where(totals[0] > 0, totals[0], 1)
    return np.stack([origin + unit * mean, unit * np.sqrt(np.maximum(square - mean**2, 0))])
