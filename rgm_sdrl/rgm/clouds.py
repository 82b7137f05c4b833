"""Two weighted clouds, as the maps see them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.columns.arrays import normalized_weights, to_host
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.errors import InputError, check_flag
from rgm_sdrl.rows import subsample

#: Costs and kernels are fitted on this many rows.
_FITTING_ROWS = 5000


@dataclass
class Cloud:
    points: Tensor
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.points)

    def at_most(self, limit: float, seed: int = 0) -> "Cloud":
        if len(self) <= limit:
            return self
        if self.weights is None:
            return Cloud(self.points[subsample(len(self), limit, seed)])
        return Cloud(self.points[np.random.default_rng(seed).choice(len(self), int(limit), p=self.weights)])

    def typical_points(self) -> Tensor:
        """Unweighted points that follow the cloud."""
        if self.weights is None:
            return self.at_most(_FITTING_ROWS).points
        return self.points[np.random.default_rng(0).choice(len(self), _FITTING_ROWS, p=self.weights)]

    def as_batch(self, name: str) -> dict[str, Tensor]:
        weights = {} if self.weights is None else {f"weights_{name}": torch.from_numpy(self.weights).to(self.points)}
        return {name: self.points[None]} | weights


@dataclass
class Problem:
    """Two clouds, and any known (row of x, row of y) pairs."""

    x: Cloud
    y: Cloud
    pairs: np.ndarray | None = None


def encoded_cloud(encoding: Encoding, data: Any, name: str, weights: Any = None, dtype: Any = np.float32) -> Cloud:
    points = torch.from_numpy(encoding.encode(data, name, dtype=dtype))
    return Cloud(points, normalized_weights(weights, len(points), f"weights_{name.lower()}"))


def fit_cloud(
    data: Any, name: str, scale: bool, weights: Any = None, dtype: Any = np.float32
) -> tuple[Encoding, Cloud]:
    """With `scale`, the cloud is centred and has mean squared norm 1."""
    check_flag("scale", scale)
    masses = None if weights is None else normalized_weights(weights, len(data), f"weights_{name.lower()}")
    encoding = Encoding.fit(data, "cloud" if scale else "none", name, weights=masses)
    return encoding, encoded_cloud(encoding, data, name, masses, dtype)


def check_pairs(pairs: Any, rows_x: int, rows_y: int) -> np.ndarray | None:
    if pairs is None or len(pairs) == 0:
        return None
    array = np.asarray(to_host(pairs))
    if array.ndim != 2 or array.shape[1] != 2 or array.dtype.kind not in "iu":
        raise InputError("pairs must list whole (row of X, row of Y) numbers, such as [(0, 12), (7, 3)]")
    outside = ((array < 0) | (array >= [rows_x, rows_y])).any(1)
    if outside.any():
        raise InputError(
            f"the pair {array[outside][0].tolist()} is outside X's {rows_x} and Y's {rows_y} rows (from 0)"
        )
    return array.astype(np.int64)
