"""The one way in which rows are held out: for a run's test set, SDRL's validation, and the flow's."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rgm_sdrl.rows import blocks, take

#: A row or a value that occurs this often is common: it belongs to the distribution, and is no accidental copy.
COMMON = 5
_HASHED_VALUES_A_BLOCK = 1_000_000


def _hashed_numbers(numbers: Any) -> np.ndarray:
    width = int(np.prod(numbers.shape[1:]))
    hashes = np.zeros(len(numbers), np.uint64)
    if width == 0:
        return hashes
    # Each column gets an odd factor of its own, so that swapping two cells changes the sum.
    factors = np.random.default_rng(0).integers(2**62, size=width, dtype=np.uint64) * 2 + 1
    for rows in blocks(len(numbers), max(1, _HASHED_VALUES_A_BLOCK // width)):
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


def row_groups(x: Any, y: Any = None) -> np.ndarray:
    """A number for each row, shared by the rows that are identical in x and in y."""
    hashes = _row_hashes(x)
    if y is not None:
        hashes = hashes + pd.util.hash_array(_row_hashes(y))
    return pd.factorize(hashes)[0]


def _units(groups: np.ndarray) -> np.ndarray:
    """Numbers what changes sides as one: all copies of a rare row, and each single occurrence of a common one."""
    is_common = np.bincount(groups)[groups] >= COMMON
    if not is_common.any():
        return groups
    own_numbers = len(groups) + np.arange(len(groups))
    return pd.factorize(np.where(is_common, own_numbers, groups))[0]


def _rows_of_lost_values(values: Any, held: np.ndarray, least_count: int) -> np.ndarray:
    """One row for each value that occurs `least_count` times or more, but only among the held-out rows."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    counts = np.bincount(codes)
    is_lost = (counts >= least_count) & (np.bincount(codes, held) == counts)
    rows = np.flatnonzero(is_lost[codes])
    return rows[np.unique(codes[rows], return_index=True)[1]]


def hold_out(
    groups: np.ndarray,
    fraction: float,
    seed: int,
    *,
    at_least: int = 0,
    at_most: float = np.inf,
    categories: Iterable[Any] = (),
    classes: Any = None,
    whole: bool = False,
) -> tuple[np.ndarray, np.ndarray] | None:
    """The numbers of the training rows and of the held-out rows, or None if there are too few for both.

    Copies of a rare row stay on one side, or the held-out score would reward memorizing. Training keeps
    every common row, every common value of the columns `categories`, and every one of the `classes`.

    Parameters:
        groups: From `row_groups`.
        fraction: The share to hold out. Copies of a rare row count once.
        seed: Of the choice.
        at_least: Each side gets this many, whatever the fraction.
        at_most: No more than this are held out.
        categories: Columns of levels.
        classes: The class of each row.
        whole: Whether each group stays on one side however large it is, as a person's rows must.

    Examples:
        >>> shops = np.repeat(np.arange(3), 50)
        >>> training, held_out = hold_out(row_groups(shops[:, None]), 0.2, seed=0)
        >>> np.unique(shops[training]).tolist(), len(held_out)
        ([0, 1, 2], 30)
    """
    units = groups if whole else _units(groups)
    available = units.max() + 1
    count = int(np.clip(round(fraction * available), at_least, at_most))
    if fraction == 0 or count == 0 or available - count < max(at_least, 1):
        return None
    order = np.random.RandomState(seed).permutation(available)
    is_held = np.zeros(available, bool)
    is_held[order[:count]] = True

    guarded = [(column, COMMON) for column in categories]
    if available > groups.max() + 1:
        guarded.append((groups, COMMON))
    if classes is not None:
        guarded.append((classes, 1))
    for values, least_count in guarded:
        is_held[units[_rows_of_lost_values(values, is_held[units], least_count)]] = False

    held = is_held[units]
    if held.sum() < max(at_least, 1):
        # So many values occur once that nothing could be spared for them: only common ones are guarded then.
        if classes is not None:
            columns = [values for values, _ in guarded]
            return hold_out(groups, fraction, seed, at_least=at_least, at_most=at_most, categories=columns, whole=whole)
        return None
    return np.flatnonzero(~held), np.flatnonzero(held)
