"""Discrepancies from optimal transport, under the squared Euclidean ground cost."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from rgm_sdrl import shortcuts
from rgm_sdrl.errors import check_number
from rgm_sdrl.measures.discrepancies import Discrepancy
from rgm_sdrl.measures.joint_samples import JointSample, JointSamples
from rgm_sdrl.measures.pairwise import floating, squared_distances
from rgm_sdrl.shortcuts.sinkhorn import divergence, ground_costs

#: Sinkhorn's kernel is no smaller than 2^-this, so that its scalings stay finite in float32.
_LARGEST_EXPONENT = 43


def gibbs_kernel(gains: Tensor, epsilon: Tensor | float = 1.0) -> Tensor:
    """exp(gains / epsilon) in place, for gains of at most 0. It takes powers of 2, which are twice as fast."""
    return gains.mul_(math.log2(math.e) / epsilon).clamp_(min=-_LARGEST_EXPONENT).exp2_()


def sinkhorn_scalings(kernel: Tensor, iterations: int) -> tuple[Tensor, Tensor]:
    """Factors `[..., m, 1]` and `[..., n, 1]` that bring the rows and columns of `[..., m, n]` near to sums of one."""
    # They are held as row vectors, in which layout their products with a batch of matrices are faster.
    columns = kernel.new_ones(*kernel.shape[:-2], 1, kernel.shape[-1])
    for _ in range(iterations):
        rows = (columns @ kernel.mT).reciprocal_()
        columns = (rows @ kernel).reciprocal_()
    return rows.mT, columns.mT


def entropic_cost(costs: Tensor, epsilon: Tensor | float, iterations: int = 20) -> Tensor:
    """The mean of `costs [..., m, n]` under Sinkhorn's coupling of equal masses, which carries no gradient."""
    with torch.no_grad():
        reduced = costs - costs.amin(-1, keepdim=True)
        reduced -= reduced.amin(-2, keepdim=True)
        kernel = gibbs_kernel(reduced.neg_(), epsilon)
        rows, columns = sinkhorn_scalings(kernel, iterations)
        coupling = kernel.mul_(rows).mul_(columns.mT / costs.shape[-1])
    return (coupling * costs).sum(-1).sum(-1)


def _extent(*samples: Tensor) -> float:
    flat = torch.cat([floating(points).detach().flatten(0, -2) for points in samples])
    return (flat.amax(0) - flat.amin(0)).norm().item()


@dataclass(frozen=True)
class Sinkhorn(Discrepancy):
    """The debiased Sinkhorn divergence, OT(a, b) - OT(a, a) / 2 - OT(b, b) / 2, by GeomLoss.

    Parameters:
        epsilon: The entropic regularization of OT.
        scaling: GeomLoss anneals by it, and never tests convergence: nearer 1 is slower and more exact.

    Examples:
        >>> a, b = torch.tensor([[0.0]]), torch.tensor([[3.0]])
        >>> round(Sinkhorn()(a, b).item(), 2)
        9.0
    """

    epsilon: float = 1e-4
    scaling: float = 0.5
    #: Where the annealing starts in each space. `fit` sets them, so that a step never reads a tensor.
    diameter_x: float | None = None
    diameter_y: float | None = None

    static = True

    def __post_init__(self) -> None:
        check_number("epsilon", self.epsilon, positive=True)
        check_number("scaling", self.scaling, positive=True, below=1)

    def fit(self, x: Tensor, y: Tensor) -> Self:
        return replace(self, diameter_x=_extent(x), diameter_y=_extent(y))

    def __call__(
        self, a: Tensor, b: Tensor, weights_a: Tensor | None = None, weights_b: Tensor | None = None
    ) -> Tensor:
        a, b = floating(a, b), floating(b, a)
        masses = JointSample(a, a, weights_a).masses, JointSample(b, b, weights_b).masses
        return self._divergence(self._space(a, b), *masses, self.diameter_x or _extent(a, b))

    def penalties(self, samples: JointSamples) -> Tensor:
        a, b = samples.forward, samples.backward
        diameters = self.diameter_x or _extent(a.x, b.x), self.diameter_y or _extent(a.y, b.y)
        spaces = self._space(a.x, b.x), self._space(a.y, b.y)
        joint = [u + v if shortcuts.enabled else torch.cat([u, v], -1) for u, v in zip(*spaces)]
        terms = (
            self._divergence(space, a.masses, b.masses, diameter)
            for space, diameter in zip((joint, *spaces), (math.hypot(*diameters), *diameters))
        )
        return torch.stack(torch.broadcast_tensors(*terms))

    @staticmethod
    def _space(a: Tensor, b: Tensor) -> list[Tensor]:
        """The two samples, or as a shortcut their ground costs, which the joint penalty can add up."""
        leading = np.broadcast_shapes(a.shape[:-2], b.shape[:-2])
        return ground_costs(a, b) if shortcuts.enabled else [points.expand(*leading, -1, -1) for points in (a, b)]

    def _divergence(self, space: list[Tensor], a: Tensor, b: Tensor, diameter: float) -> Tensor:
        from geomloss import SamplesLoss

        blur = math.sqrt(self.epsilon / 2)  # GeomLoss's cost is half of ours, and its epsilon is blur^2
        options = {"diameter": max(diameter, 2 * blur), "blur": blur, "scaling": self.scaling}
        with torch.set_grad_enabled(torch.is_grad_enabled()):  # GeomLoss leaves gradients switched on
            if shortcuts.enabled:
                return divergence(space, a, b, **options).clamp_min(0)
            loss = SamplesLoss(backend="tensorized", **options)
            (x, y) = space
            return 2 * loss(a.expand(x.shape[:-1]), x, b.expand(y.shape[:-1]), y).clamp_min(0)


def _optimal_coupling(cost: np.ndarray, weights_a: Tensor | None, weights_b: Tensor | None) -> np.ndarray:
    coupling = np.zeros_like(cost)
    if not np.isfinite(cost).all():  # a diverged replica, whose value will be NaN
        return coupling
    if weights_a is None and weights_b is None and cost.shape[0] == cost.shape[1]:
        # Removing each row's and column's least cost leaves the solution and shortens the search.
        reduced = cost - cost.min(1, keepdims=True)
        coupling[linear_sum_assignment(reduced - reduced.min(0))] = 1 / len(cost)
        return coupling
    import ot

    a, b = (
        np.ones(rows) if weights is None else weights.cpu().double().numpy()
        for rows, weights in zip(cost.shape, (weights_a, weights_b))
    )
    scaled = cost.astype(float) / (cost.max() or 1.0)
    return ot.emd(a / a.sum(), b / b.sum(), scaled, numItermax=10**8).astype(cost.dtype)


def _transport_cost(cost: Tensor, weights_a: Tensor | None, weights_b: Tensor | None) -> Tensor:
    matrices = cost.detach().reshape(-1, *cost.shape[-2:]).cpu().numpy()
    couplings = torch.from_numpy(np.stack([_optimal_coupling(matrix, weights_a, weights_b) for matrix in matrices]))
    return (cost * couplings.to(cost.device).view(cost.shape)).sum(-1).sum(-1)


@dataclass(frozen=True)
class Wasserstein(Discrepancy):
    """The least mean |a - b|^2 over couplings of two batches: Sinkhorn's limit at epsilon = 0.

    Examples:
        >>> a, b = torch.tensor([[0.0]]), torch.tensor([[3.0]])
        >>> round(Wasserstein()(a, b).item(), 3)
        9.0
    """

    static = False  # the couplings are solved on the host

    def __call__(
        self, a: Tensor, b: Tensor, weights_a: Tensor | None = None, weights_b: Tensor | None = None
    ) -> Tensor:
        return _transport_cost(squared_distances(a, b), weights_a, weights_b)

    def penalties(self, samples: JointSamples) -> Tensor:
        in_x = samples.across.x.base(squared_distances)
        in_y = samples.across.y.base(squared_distances)
        weights = samples.forward.weights, samples.backward.weights
        terms = [_transport_cost(cost, *weights) for cost in (in_x + in_y, in_x, in_y)]
        return torch.stack(torch.broadcast_tensors(*terms))
