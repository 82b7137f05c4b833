"""Some rows at a time: blocks, tiles and subsamples."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

#: The most values that are ever made dense at once from sparse rows or indicators.
MAX_DENSE_VALUES = 40_000_000
#: The most columns of a model that answers with rows like its training rows, since those are dense.
MAX_OUTPUT_COLUMNS = 200_000

#: To bound memory, work is done on so many values, rows or images at a time.
BLOCK_VALUES = 4_000_000
BLOCK_ROWS = 10_000
BLOCK_IMAGES = 64
#: So many rows keep a small network's units in the cache.
ROWS_A_PASS = 1024

#: More rows than these add time, and little else: to a fit whose time is linear in them, to a statistic of all their
#: pairs, and to a mean or a typical value.
ROWS_FOR_A_FIT = 20_000
ROWS_FOR_ALL_PAIRS = 2000
ROWS_FOR_A_MEAN = 1000
#: A row's surroundings are its nearest so many.
NEIGHBOURS = 10


@dataclass
class LazyRows:
    """An array whose rows are made when they are asked for."""

    make: Callable[[np.ndarray], np.ndarray]
    numbers: np.ndarray
    row_shape: tuple[int, ...]

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self), *self.row_shape

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        return self.make(self.numbers[rows])


Inputs = np.ndarray | LazyRows


def take(data: Any, rows: np.ndarray | slice) -> Any:
    """Some rows of any container. Lazy ones stay lazy."""
    if isinstance(data, LazyRows):
        return replace(data, numbers=data.numbers[rows])
    return None if data is None else data.iloc[rows] if hasattr(data, "iloc") else data[rows]


def dense_sample(*parts: Inputs, limit: float) -> list[np.ndarray]:
    """The same rows of each part: at most `limit`, and fewer if they are very wide."""
    width = max(int(np.prod(part.shape[1:])) for part in parts)
    rows = subsample(len(parts[0]), min(limit, MAX_DENSE_VALUES // width))
    return [part[rows] for part in parts]


def blocks(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, rows, size)]


def upper_tiles(rows: int, size: int) -> Iterator[tuple[slice, slice]]:
    """The tiles of a symmetric matrix that lie on or above its diagonal."""
    parts = blocks(rows, size)
    return ((row, column) for index, row in enumerate(parts) for column in parts[index:])


def subsample(rows: int, limit: float, seed: int = 0) -> np.ndarray:
    """All row numbers, or a fixed random `limit` of them."""
    return np.arange(rows) if rows <= limit else np.random.default_rng(seed).choice(rows, int(limit), replace=False)


def systematic_sample(weights: np.ndarray, count: int) -> np.ndarray:
    """`count` row numbers in random order that follow `weights`, with as few repeats as those allow."""
    marks = (np.arange(count) + 0.5) / count
    return np.random.default_rng(0).permutation(np.searchsorted(weights.cumsum(), marks))
