"""Some rows at a time: blocks, tiles and subsamples."""

from collections.abc import Iterator

import numpy as np


def blocks(rows: int, size: int) -> list[slice]:
    return [slice(start, start + size) for start in range(0, rows, size)]


def upper_tiles(rows: int, size: int) -> Iterator[tuple[slice, slice]]:
    """The tiles of a symmetric matrix that lie on or above its diagonal."""
    parts = blocks(rows, size)
    return ((row, column) for index, row in enumerate(parts) for column in parts[index:])


def subsample(rows: int, limit: float, seed: int = 0) -> np.ndarray:
    """All row numbers, or a fixed random `limit` of them."""
    return np.arange(rows) if rows <= limit else np.random.default_rng(seed).choice(rows, int(limit), replace=False)
