"""A column's largest or smallest value, if one row alone has it, points to that row."""

import numpy as np
from scipy import sparse

from rgm_sdrl.columns.arrays import Matrix
from rgm_sdrl.columns.numerals import fewest_decimals

#: Three values at each end say where the outer two go.
_FEWEST_VALUES = 6
#: A table with fewer rows can hide no one, and is left as it is.
_FEWEST_ROWS = 10


def _lower_the_top(cells: np.ndarray, present: np.ndarray, decimals: int | None) -> None:
    third, second, first = present[np.argpartition(cells[present], [-3, -2, -1])[-3:]]
    if cells[first] == cells[second]:
        return
    moved = cells[third] + (cells[second] / 3 - cells[third] / 3) * np.array([1, 2])
    cells[[second, first]] = moved if decimals is None else moved.round(decimals)


def without_lone_extremes(cells: np.ndarray) -> np.ndarray:
    """One column, as floats. A lone extreme and the value next to it move to between the second and the third.

    The extreme has no say in where they go, so it cannot be worked out. A flag of 0 and 1 has no extremes.

    Examples:
        >>> without_lone_extremes(np.array([0, 0, 0, 1, 2, 3, 4, 10, 40, 9000]))[-3:].tolist()
        [10.0, 20.0, 30.0]
    """
    cells = cells.astype(float)
    present = np.flatnonzero(~np.isnan(cells))
    values = cells[present]
    if len(cells) < _FEWEST_ROWS or ((values == 0) | (values == 1)).all():
        return cells
    if len(present) < _FEWEST_VALUES:
        return cells if np.ptp(values) == 0 and len(values) > 1 else np.full(len(cells), np.nan)
    decimals = fewest_decimals(values)
    _lower_the_top(cells, present, decimals)
    cells *= -1
    _lower_the_top(cells, present, decimals)
    return 0.0 - cells


def table_without_lone_extremes(matrix: Matrix, exempt: np.ndarray) -> Matrix:
    """A copy, in the same type. The columns that are `exempt` hold the numbers of levels, or are public."""
    if not sparse.issparse(matrix):
        table = matrix.copy()
        for place in np.flatnonzero(~exempt):
            table[:, place] = without_lone_extremes(matrix[:, place])
        return table
    columns = matrix.tocsc(copy=True)
    sizes = np.diff(columns.indptr)
    for place in np.flatnonzero((sizes > 0) & ~exempt):
        entries = columns.data[columns.indptr[place] : columns.indptr[place + 1]]
        some_zeros = np.zeros(min(matrix.shape[0] - sizes[place], _FEWEST_ROWS))
        entries[:] = without_lone_extremes(np.concatenate([entries, some_zeros]))[: len(entries)]
    return columns.tocsr()
