"""A weighted cloud of points, as the maps see it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.columns.arrays import Data, normalized_weights
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import check_flag
from rgm_sdrl.rows import MAX_DENSE_VALUES, subsample, systematic_sample
from rgm_sdrl.training.batches import as_table

#: Costs and kernels are fitted on this many rows.
_FITTING_ROWS = 5000


@dataclass
class Cloud:
    #: A tensor; or for sparse data `Streamed` rows, of which any selection is a tensor.
    points: Any
    #: They sum to one. None is equal weights.
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.points)

    @property
    def width(self) -> int:
        return self.points.shape[1]

    def _dense_rows(self, limit: float) -> int:
        return int(min(limit, MAX_DENSE_VALUES // self.width))

    def at_most(self, limit: float, seed: int = 0) -> "Cloud":
        """The cloud as a tensor: whole and with its weights, or else `limit` rows drawn by them."""
        if not isinstance(self.points, Tensor):
            limit = self._dense_rows(limit)
        if len(self) <= limit:
            return Cloud(self.points[:], self.weights)
        if self.weights is None:
            return Cloud(self.points[subsample(len(self), limit, seed)])
        return Cloud(self.points[np.random.default_rng(seed).choice(len(self), int(limit), p=self.weights)])

    def sample(self, limit: int) -> Tensor:
        """At most `limit` points in random order that follow the weights, with as few repeats as those allow."""
        if self.weights is None:
            points = self.at_most(limit).points
            return points[np.random.default_rng(0).permutation(len(points))]
        effective_size = 1 / np.sum(self.weights**2)
        return self.points[systematic_sample(self.weights, self._dense_rows(min(limit, effective_size)))]

    def typical_points(self) -> Tensor:
        """Unweighted points to fit costs and kernels on. Weighted rows are repeated."""
        if self.weights is None:
            return self.at_most(_FITTING_ROWS).points
        return self.points[systematic_sample(self.weights, self._dense_rows(_FITTING_ROWS))]

    def reweighted(self, factors: np.ndarray) -> "Cloud":
        weights = factors if self.weights is None else factors * self.weights
        return Cloud(self.points, weights / weights.sum())

    def to(self, device: torch.device) -> "Cloud":
        return Cloud(self.points.to(device), self.weights)

    def as_batch(self, name: str) -> dict[str, Tensor]:
        batch = {name: self.points[None]}
        if self.weights is not None:
            batch[f"weights_{name}"] = torch.from_numpy(self.weights).to(self.points)
        return batch


def gaussian_cloud(rows: int, width: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows, width))


def fit_cloud(
    data: Data, name: str, scale: bool, weights: Data = None, dtype: Any = np.float32
) -> tuple[Encoding, Cloud]:
    """With `scale`, the cloud is centred and has a mean squared norm of 1."""
    check_flag("scale", scale)
    schema, numbers = Schema.fit(data, name)
    schema.check_output_width(name)
    masses = normalized_weights(weights, numbers.shape[0], f"weights_{name.lower()}")
    encoding = Encoding.fit_numbers(schema, numbers, "cloud" if scale else "none", name, True, masses)
    return encoding, Cloud(as_table(encoding.rows(numbers, dtype)), masses)


def encoded_cloud(encoding: Encoding, data: Data, name: str, weights: Data = None) -> Cloud:
    """New rows, scaled as the training cloud was."""
    points = as_table(encoding.inputs(data, name))
    return Cloud(points, normalized_weights(weights, len(points), f"weights_{name.lower()}"))
