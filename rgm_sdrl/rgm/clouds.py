"""Two weighted clouds, as the maps see them."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from rgm_sdrl.columns.arrays import Data, normalized_weights, to_host
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_flag
from rgm_sdrl.rows import MAX_DENSE_VALUES, subsample
from rgm_sdrl.training.batches import as_table

#: Costs and kernels are fitted on this many rows.
_FITTING_ROWS = 5000


@dataclass
class Cloud:
    points: Any  # a tensor, or `Streamed` rows, which `at_most` makes one
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.points)

    def at_most(self, limit: float, seed: int = 0) -> "Cloud":
        if not isinstance(self.points, Tensor):
            limit = min(limit, MAX_DENSE_VALUES // self.points.shape[1])
        if len(self) <= limit:
            return Cloud(self.points[:], self.weights)
        if self.weights is None:
            return Cloud(self.points[subsample(len(self), limit, seed)])
        return Cloud(self.points[np.random.default_rng(seed).choice(len(self), int(limit), p=self.weights)])

    def typical_points(self) -> Tensor:
        """Unweighted points that follow the cloud."""
        if self.weights is None:
            return self.at_most(_FITTING_ROWS).points
        count = min(_FITTING_ROWS, MAX_DENSE_VALUES // self.points.shape[1])
        return self.points[np.random.default_rng(0).choice(len(self), count, p=self.weights)]

    def as_batch(self, name: str) -> dict[str, Tensor]:
        weights = {} if self.weights is None else {f"weights_{name}": torch.from_numpy(self.weights).to(self.points)}
        return {name: self.points[None]} | weights


@dataclass
class Problem:
    """Two clouds, and any known (row of x, row of y) pairs."""

    x: Cloud
    y: Cloud
    pairs: np.ndarray | None = None


def encoded_cloud(encoding: Encoding, data: Data, name: str, weights: Data = None, dtype: Any = np.float32) -> Cloud:
    points = as_table(encoding.inputs(data, name, dtype=dtype))
    return Cloud(points, normalized_weights(weights, len(points), f"weights_{name.lower()}"))


def fit_cloud(
    data: Data, name: str, scale: bool, weights: Data = None, dtype: Any = np.float32
) -> tuple[Encoding, Cloud]:
    """With `scale`, the cloud is centred and has mean squared norm 1."""
    check_flag("scale", scale)
    schema, numbers = Schema.fit(data, name)
    masses = normalized_weights(weights, numbers.shape[0], f"weights_{name.lower()}")
    encoding = Encoding.fit_numbers(schema, numbers, "cloud" if scale else "none", name, True, masses)
    return encoding, Cloud(as_table(encoding.rows(numbers, dtype)), masses)


def _row_numbers(names: Data, data: Data, side: str) -> np.ndarray:
    """A whole number is a row's place, and anything else its name."""
    if all(isinstance(name, Integral) for name in names):
        return np.array(names)
    index = getattr(data, "obs_names", data.index if isinstance(data, pd.DataFrame) else None)
    if index is None or not index.is_unique:
        raise InputError(f"pairs names {names[0]!r}, but the rows of {side} have no distinct names; give row numbers")
    if ((rows := index.get_indexer(names)) < 0).any():
        raise InputError(f"pairs names {names[rows.argmin()]!r}, which is not a row of {side}")
    return rows


def check_pairs(pairs: Data, X: Data, Y: Data, rows_x: int, rows_y: int) -> np.ndarray | None:
    if pairs is None or len(pairs) == 0:
        return None
    listed = np.asarray(to_host(pairs), dtype=object)
    if listed.ndim != 2 or listed.shape[1] != 2:
        raise InputError("pairs must list (row of X, row of Y) by number or name, such as [(0, 12), (7, 3)]")
    array = np.column_stack([_row_numbers(list(names), *side) for names, side in zip(listed.T, ((X, "X"), (Y, "Y")))])
    outside = ((array < 0) | (array >= [rows_x, rows_y])).any(1)
    if outside.any():
        raise InputError(
            f"the pair {array[outside][0].tolist()} is outside X's {rows_x} and Y's {rows_y} rows (from 0)"
        )
    return array.astype(np.int64)
