"""Which columns repeat when a key does: the first sign that the key fixes them."""

from typing import NamedTuple

import numpy as np

_MOST_PAIRS = 3000


class Agreement(NamedTuple):
    #: The share of rows whose key an earlier row has too.
    repeats: float
    #: For each column, how often two rows have the same value: if they share their key, and if they are any two.
    within: np.ndarray
    by_chance: np.ndarray

    def at_least(self, kappa: float) -> np.ndarray:
        """Marks the columns whose Cohen's kappa reaches this: 0 is chance, and 1 is a column that the key fixes."""
        return (1 - self.within <= (1 - kappa) * (1 - self.by_chance)) & (self.repeats > 0)


def _share_equal(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    is_equal = (first == second) | (np.isnan(first) & np.isnan(second))
    return is_equal.sum(0) / max(len(first), 1)


def agreement(keys: np.ndarray, table: np.ndarray, rows_a_key: int | None = None) -> Agreement:
    """`keys` has a number for each row, or NaN to leave the row out. At most `rows_a_key` rows of each key count.

    It samples pairs of rows, and not rows: few rows of a sample would share one of very many keys.

    Examples:
        >>> towns = np.arange(9000.0) // 3
        >>> table = np.column_stack([towns % 40, np.arange(9000) % 7])
        >>> agreement(towns, table).at_least(1).tolist()
        [True, False]
    """
    rng = np.random.default_rng(0)
    # Shuffled first, since neighbouring rows of a sorted table are alike for other reasons.
    rows = rng.permutation(np.flatnonzero(~np.isnan(keys)))
    rows = rows[np.argsort(keys[rows], kind="stable")]
    if rows_a_key is not None:
        rows = rows[np.arange(len(rows)) - np.searchsorted(keys[rows], keys[rows]) < rows_a_key]
    repeats = np.flatnonzero(keys[rows[1:]] == keys[rows[:-1]])
    chosen = rng.permutation(repeats)[:_MOST_PAIRS]
    first = table[rows[chosen]]
    within = _share_equal(first, table[rows[chosen + 1]])
    by_chance = _share_equal(first, table[rng.choice(rows, len(chosen))])
    return Agreement(len(repeats) / max(len(rows), 1), within, by_chance)
