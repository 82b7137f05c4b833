"""Two weighted clouds, as the maps see them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.columns.arrays import Data, normalized_weights
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import check_flag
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

    def unweighted(self, limit: int) -> Tensor:
        """At most `limit` points in random order that follow the weights, with as few repeats as they allow."""
        if self.weights is None:
            return (points := self.at_most(limit).points)[np.random.default_rng(0).permutation(len(points))]
        count = int(min(limit, 1 / np.sum(self.weights**2), MAX_DENSE_VALUES // self.points.shape[1]))
        rows = np.searchsorted(self.weights.cumsum(), (np.arange(count) + 0.5) / count)
        return self.points[np.random.default_rng(0).permutation(rows)]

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

    @property
    def wide(self) -> bool:
        """Whether both are like embeddings, with more axes than a few rows can show."""
        return min(self.x.points.shape[1], self.y.points.shape[1]) > 64

    def paired(self) -> tuple[Tensor, Tensor]:
        rows = np.zeros((0, 2), int) if self.pairs is None else self.pairs
        return self.x.points[rows[:, 0]], self.y.points[rows[:, 1]]


def encoded_cloud(encoding: Encoding, data: Data, name: str, weights: Data = None, dtype: Any = np.float32) -> Cloud:
    points = as_table(encoding.inputs(data, name, dtype=dtype))
    return Cloud(points, normalized_weights(weights, len(points), f"weights_{name.lower()}"))


def fit_cloud(
    data: Data, name: str, scale: bool, weights: Data = None, dtype: Any = np.float32
) -> tuple[Encoding, Cloud]:
    """With `scale`, the cloud is centred and has mean squared norm 1."""
    check_flag("scale", scale)
    schema, numbers = Schema.fit(data, name)
    schema.check_output_width(name)
    masses = normalized_weights(weights, numbers.shape[0], f"weights_{name.lower()}")
    encoding = Encoding.fit_numbers(schema, numbers, "cloud" if scale else "none", name, True, masses)
    return encoding, Cloud(as_table(encoding.rows(numbers, dtype)), masses)
