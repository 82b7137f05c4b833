"""Discrepancies from optimal transport, under the squared Euclidean ground cost."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from rgm_sdrl.errors import check_number
from rgm_sdrl.measures.coupling import Coupling
from rgm_sdrl.measures.discrepancies import Discrepancy
from rgm_sdrl.measures.pairwise import squared_distances


def _extent(points: Tensor) -> float:
    flat = points.detach().flatten(0, -2)
    return (flat.amax(0) - flat.amin(0)).norm().item()


def _join(x: Tensor, y: Tensor) -> Tensor:
    leading = torch.broadcast_shapes(x.shape[:-1], y.shape[:-1])
    return torch.cat([x.expand(*leading, -1), y.expand(*leading, -1)], -1)


@dataclass(frozen=True)
class Sinkhorn(Discrepancy):
    """The debiased Sinkhorn divergence at regularization `epsilon`, by GeomLoss.

    GeomLoss anneals by `scaling` and never tests convergence: values nearer 1 are slower and more exact.
    """

    epsilon: float = 1e-4
    scaling: float = 0.5
    #: Where the annealing starts in each space. `fit` sets them, so that a step never reads a tensor.
    diameter_x: float | None = None
    diameter_y: float | None = None

    max_rows: ClassVar[float] = 2000

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon, positive=True)
        check_number("scaling", self.scaling, positive=True, below=1)

    def fit(self, x: Tensor, y: Tensor) -> Self:
        return replace(self, diameter_x=_extent(x), diameter_y=_extent(y))

    def __call__(
        self, a: Tensor, b: Tensor, weights_a: Tensor | None = None, weights_b: Tensor | None = None
    ) -> Tensor:
        return self._divergence(a, b, weights_a, weights_b, self.diameter_x)

    def penalties(self, coupling: Coupling) -> Tensor:
        a, b = coupling.forward, coupling.backward
        joint = math.hypot(self.diameter_x, self.diameter_y) if self.diameter_x and self.diameter_y else None
        terms = (
            self._divergence(_join(a.x, a.y), _join(b.x, b.y), a.weights, b.weights, joint),
            self._divergence(a.x, b.x, a.weights, b.weights, self.diameter_x),
            self._divergence(a.y, b.y, a.weights, b.weights, self.diameter_y),
        )
        return torch.stack(torch.broadcast_tensors(*terms))

    def _divergence(
        self, a: Tensor, b: Tensor, weights_a: Tensor | None, weights_b: Tensor | None, diameter: float | None
    ) -> Tensor:
        from geomloss import SamplesLoss

        leading = torch.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        # GeomLoss's cost is half of ours, and its epsilon is blur^2.
        blur = math.sqrt(self.epsilon / 2)
        diameter = max(diameter or _extent(torch.cat([a.flatten(0, -2), b.flatten(0, -2)])), 2 * blur)
        arguments = []
        for points, weights in ((a, weights_a), (b, weights_b)):
            rows, width = points.shape[-2:]
            masses = points.new_full((rows,), 1 / rows) if weights is None else weights
            flat = points.expand(*leading, rows, width).reshape(-1, rows, width).contiguous()
            arguments += [masses.expand(len(flat), rows).contiguous(), flat]
        loss = SamplesLoss(blur=blur, scaling=self.scaling, diameter=diameter, backend="tensorized")
        with torch.set_grad_enabled(torch.is_grad_enabled()):  # GeomLoss leaves gradients switched on
            value = loss(*arguments)
        return (2 * value).reshape(leading).clamp_min(0)


def _optimal_plan(cost: np.ndarray, weights_a: Tensor | None, weights_b: Tensor | None) -> np.ndarray:
    plan = np.zeros_like(cost)
    if not np.isfinite(cost).all():  # a diverged replica, whose value will be NaN
        return plan
    if weights_a is None and weights_b is None and cost.shape[0] == cost.shape[1]:
        # Removing each row's and column's least cost leaves the solution and shortens the search.
        reduced = cost - cost.min(1, keepdims=True)
        plan[linear_sum_assignment(reduced - reduced.min(0))] = 1 / len(cost)
        return plan
    import ot

    a, b = (
        np.ones(rows) if weights is None else weights.double().cpu().numpy()
        for rows, weights in zip(cost.shape, (weights_a, weights_b))
    )
    scaled = cost.astype(float) / (cost.max() or 1.0)
    return ot.emd(a / a.sum(), b / b.sum(), scaled, numItermax=10**8).astype(cost.dtype)


def _transport_cost(cost: Tensor, weights_a: Tensor | None, weights_b: Tensor | None) -> Tensor:
    matrices = cost.detach().reshape(-1, *cost.shape[-2:]).cpu().numpy()
    plans = torch.from_numpy(np.stack([_optimal_plan(matrix, weights_a, weights_b) for matrix in matrices]))
    return (cost * plans.to(cost.device).view(cost.shape)).sum(-1).sum(-1)


@dataclass(frozen=True)
class Wasserstein(Discrepancy):
    """The exact squared 2-Wasserstein distance between two batches: Sinkhorn's limit at epsilon = 0."""

    static: ClassVar[bool] = False
    max_rows: ClassVar[float] = 2000

    def __call__(
        self, a: Tensor, b: Tensor, weights_a: Tensor | None = None, weights_b: Tensor | None = None
    ) -> Tensor:
        return _transport_cost(squared_distances(a, b), weights_a, weights_b)

    def penalties(self, coupling: Coupling) -> Tensor:
        in_x, in_y = coupling.across.x.base(squared_distances), coupling.across.y.base(squared_distances)
        weights = coupling.forward.weights, coupling.backward.weights
        terms = [_transport_cost(cost, *weights) for cost in (in_x + in_y, in_x, in_y)]
        return torch.stack(torch.broadcast_tensors(*terms))
