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
from rgm_sdrl.measures.pairwise import plain_squared_distances, squared_distances, with_moving_rows

_LOG2_E = math.log2(math.e)


def _extent(*samples: Tensor) -> float:
    flat = torch.cat([points.detach().flatten(0, -2) for points in samples])
    return (flat.amax(0) - flat.amin(0)).norm().item()


def _ground_costs(a: Tensor, b: Tensor) -> list[Tensor]:
    """Within a, within b, from a to b and back. GeomLoss takes each one's gradient in its rows alone."""
    with torch.no_grad():
        within_a, within_b, across = (plain_squared_distances(*pair) for pair in ((a,), (b,), (a, b)))
    parts = (within_a, a, a), (within_b, b, b), (across, a, b), (across.mT.contiguous(), b, a)
    return [with_moving_rows(*part) for part in parts]


def _softmin(epsilon: float, cost: Tensor, logits: Tensor) -> Tensor:
    """-epsilon * logsumexp(logits - cost / epsilon). Most terms underflow, where exp is slow and exp2 is not."""
    epsilon = float(epsilon)
    exponents = torch.add(logits.unsqueeze(-2) * _LOG2_E, cost, alpha=-_LOG2_E / epsilon)
    largest = exponents.detach().amax(-1, keepdim=True)
    return exponents.sub_(largest).exp2_().sum(-1).log2().add_(largest.squeeze(-1)).mul_(-epsilon / _LOG2_E)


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
        return self._divergence(_ground_costs(a, b), weights_a, weights_b, self.diameter_x or _extent(a, b))

    def penalties(self, coupling: Coupling) -> Tensor:
        a, b = coupling.forward, coupling.backward
        in_x, in_y = _ground_costs(a.x, b.x), _ground_costs(a.y, b.y)
        diameters = self.diameter_x or _extent(a.x, b.x), self.diameter_y or _extent(a.y, b.y)
        spaces = zip((list(map(torch.add, in_x, in_y)), in_x, in_y), (math.hypot(*diameters), *diameters))
        terms = (self._divergence(costs, a.weights, b.weights, diameter) for costs, diameter in spaces)
        return torch.stack(torch.broadcast_tensors(*terms))

    def _divergence(
        self, costs: list[Tensor], weights_a: Tensor | None, weights_b: Tensor | None, diameter: float
    ) -> Tensor:
        # The loop behind SamplesLoss, called directly so that the three penalties share their ground costs.
        from geomloss._legacy.sinkhorn_divergence import epsilon_schedule, sinkhorn_loop

        a, b = (
            within.new_full(within.shape[-1:], 1 / within.shape[-1]) if weights is None else weights
            for within, weights in zip(costs, (weights_a, weights_b))
        )
        # GeomLoss's cost is half of ours, and its epsilon is blur^2.
        blur = math.sqrt(self.epsilon / 2)
        schedule = [2 * epsilon for epsilon in epsilon_schedule(2, max(diameter, 2 * blur), blur, self.scaling)]
        with torch.set_grad_enabled(torch.is_grad_enabled()):  # GeomLoss leaves gradients switched on
            on_a, on_b, b_to_a, a_to_b = sinkhorn_loop(_softmin, a.log(), b.log(), *costs, schedule, None)
        return (((a_to_b - on_a) * a).sum(-1) + ((b_to_a - on_b) * b).sum(-1)).clamp_min(0)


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
