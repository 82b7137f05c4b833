"""The one way in which rows are held out, once or in turn. A group of rows never lies on both sides.

Both functions take `codes`, which number the rows so that copies share a number (`row_codes`, or a range), and
`groups`, which number from 0 the people or other units that the rows belong to.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from rgm_sdrl.validation.copies import COMMON

#: A density holds out this share of its rows, up to so many.
HELD_OUT_SHARE = 0.1
MOST_HELD_OUT = 2000
#: Of a cross-validation whose fits are cheap.
FOLDS = 5


class Split(NamedTuple):
    """Row numbers, in rising order."""

    training: np.ndarray
    held_out: np.ndarray

    @classmethod
    def holding(cls, is_held: np.ndarray) -> "Split":
        return cls(np.flatnonzero(~is_held), np.flatnonzero(is_held))


def _units(codes: np.ndarray, groups: np.ndarray | None) -> np.ndarray:
    """Numbers what changes sides as one: a group; or all copies of a rare row, and each occurrence of a common one.

    Copies of a rare row stay on one side, or the held-out score would reward memorizing.
    """
    if groups is not None:
        return pd.factorize(groups)[0]
    is_common = np.bincount(codes)[codes] >= COMMON
    own_numbers = len(codes) + np.arange(len(codes))
    return pd.factorize(np.where(is_common, own_numbers, codes))[0]


def _rows_of_lost_values(values: Any, is_held: np.ndarray, least_count: int, groups: np.ndarray | None) -> np.ndarray:
    """One row for each value that `least_count` or more rows have, or as many groups, but none in training."""
    codes = pd.factorize(values, use_na_sentinel=False)[0]
    counted = codes if groups is None else codes[~pd.DataFrame({"value": codes, "group": groups}).duplicated()]
    is_lost = (np.bincount(counted) >= least_count) & (np.bincount(codes, ~is_held) == 0)
    rows = np.flatnonzero(is_lost[codes])
    return rows[np.unique(codes[rows], return_index=True)[1]]


def _held_count(sizes: np.ndarray, fraction: float, at_least: int, at_most: float) -> int:
    """How many of the leading units, which have these sizes, are held out. It is 0 if either side would be short."""
    running = sizes.cumsum()
    fewest = np.searchsorted(running, at_least) + 1 if at_least else 0
    most = max(np.searchsorted(running, at_most, side="right"), fewest, 1)
    count = int(np.clip(round(fraction * len(sizes)), fewest, most))
    return count if sizes[count:].sum() >= max(at_least, 1) else 0


def split(
    codes: np.ndarray,
    fraction: float,
    seed: int,
    *,
    groups: np.ndarray | None = None,
    at_least: int = 0,
    at_most: float = np.inf,
    categories: Iterable[Any] = (),
    classes: Any = None,
) -> Split | None:
    """Training rows and held-out rows, or None if there are too few for both.

    Training keeps every common row, every common value of the columns `categories`, and every one of the `classes`.

    Parameters:
        fraction: The share to hold out, of the groups if there are any. Copies of a rare row count once.
        at_least: Each side gets this many rows, whatever the fraction.
        at_most: No more rows than this are held out, unless one group has more.
        categories: Columns of levels.
        classes: The class of each row.

    Examples:
        >>> people = np.repeat(np.arange(10), 3)
        >>> training, held_out = split(np.arange(30), 0.2, seed=0, groups=people)
        >>> people[held_out].tolist()
        [2, 2, 2, 8, 8, 8]
    """
    units = _units(codes, groups)
    order = np.random.RandomState(seed).permutation(units.max() + 1)
    sizes = np.ones_like(order) if groups is None else np.bincount(units)[order]
    count = _held_count(sizes, fraction, at_least, at_most)
    if fraction == 0 or count == 0:
        return None
    is_held = np.zeros(len(order), bool)
    is_held[order[:count]] = True

    guarded = [(column, COMMON) for column in categories]
    if groups is None and len(order) > codes.max() + 1:
        guarded.append((codes, COMMON))
    if classes is not None:
        guarded.append((classes, 1))
    for values, least_count in guarded:
        is_held[units[_rows_of_lost_values(values, is_held[units], least_count, groups)]] = False

    if is_held[units].sum() >= max(at_least, 1):
        return Split.holding(is_held[units])
    if classes is None:
        return None
    # So many values occur once that nothing could be spared for them: only common ones are guarded then.
    columns = [values for values, _ in guarded]
    return split(codes, fraction, seed, groups=groups, at_least=at_least, at_most=at_most, categories=columns)


def folds(
    codes: np.ndarray, count: int, seed: int, *, groups: np.ndarray | None = None, classes: Any = None
) -> list[Split]:
    """`count` splits that hold out each row once. There are fewer if the groups or the distinct rows are fewer.

    Each of the `classes` is dealt evenly among the folds. A group counts for the rarest class that it has.

    Examples:
        >>> classes = np.array(list("aaaaaabbb"))
        >>> ["".join(classes[fold.held_out]) for fold in folds(np.arange(9), 3, seed=0, classes=classes)]
        ['aab', 'aab', 'aab']
    """
    units = _units(codes, groups)
    order = np.random.RandomState(seed).permutation(units.max() + 1)
    count = min(count, len(order))
    if classes is None:
        parts = np.array_split(order, count)
    else:
        labels = pd.factorize(classes, use_na_sentinel=False)[0]
        rarity = np.bincount(labels).argsort(kind="stable").argsort()[labels]
        strata = pd.Series(rarity).groupby(units).min().to_numpy()
        order = order[strata[order].argsort(kind="stable")]
        parts = [order[place::count] for place in range(count)]
    return [Split.holding(np.isin(units, part)) for part in parts]
