"""Small steps of rigid alignment that the initializers and the scorer share."""

from typing import NamedTuple

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

_CSLS_NEIGHBOURS = 10
_RANK_TOLERANCE = 1e-6
# The assignment's warm start: its entropic blur as a share of the mean cost, and its iterations.
_WARM_START_BLUR = 0.02
_WARM_START_ITERATIONS = 30
_LARGEST_EXPONENT = 30
_ASCENT_SINKHORN_ITERATIONS = 6
# The share of a map that each step of an ascent keeps, which smooths over the noise of its rows.
_MOMENTUM = 0.3


def procrustes(covariance: Tensor) -> Tensor:
    """The orthogonal matrix that best explains a cross-covariance, within its rank."""
    left, values, right = torch.linalg.svd(covariance, full_matrices=False)
    return left * (values > _RANK_TOLERANCE * values[0]) @ right


def sinkhorn_scalings(kernel: Tensor, iterations: int) -> tuple[Tensor, Tensor]:
    """Factors `[..., m, 1]` and `[..., n, 1]` that bring the rows and columns of `[..., m, n]` near to sums of one."""
    columns = kernel.new_ones(*kernel.shape[:-2], kernel.shape[-1], 1)
    for _ in range(iterations):
        rows = 1 / (kernel @ columns)
        columns = 1 / (rows.mT @ kernel).mT
    return rows, columns


class Schedule(NamedTuple):
    #: The rows of each cloud that a step couples, and the entropic blur of each step.
    rows: int
    blurs: tuple[float, ...]


def ascended(x: Tensor, y: Tensor, covariances: Tensor, schedule: Schedule, generator: torch.Generator) -> Tensor:
    """Cross-covariances `[maps, p, q]` after alternating entropic couplings with Procrustes, the best first."""
    for blur in schedule.blurs:
        a, b = (side[torch.randperm(len(side), generator=generator)[: schedule.rows]] for side in (x, y))
        left, _, right = torch.linalg.svd(covariances, full_matrices=False)
        kernel = a @ (left @ right / blur) @ b.T
        kernel.sub_(kernel.amax(2, keepdim=True)).clamp_(min=-_LARGEST_EXPONENT).exp_()
        rows, columns = sinkhorn_scalings(kernel, _ASCENT_SINKHORN_ITERATIONS)
        coupled = (rows * a).mT @ kernel @ (columns * b) / len(b)
        covariances = _MOMENTUM * covariances + (1 - _MOMENTUM) * coupled
    # The nuclear norm is the mean inner product of coupled rows under the best rotation.
    return covariances[torch.linalg.svdvals(covariances).sum(1).argsort(descending=True)]


def assignment(costs: Tensor) -> Tensor:
    """For each row its column in the cheapest one-to-one matching.

    Taking Sinkhorn's potentials off the costs leaves that matching as it is, and shortens the search.
    """
    reduced = costs - costs.amin(1, keepdim=True)
    # In place, since a matrix of 10,000 rows takes 400 MB.
    reduced -= reduced.amin(0)
    reduced /= (_WARM_START_BLUR * reduced.mean()).clamp_min(1e-30)
    rows, columns = sinkhorn_scalings((-reduced).clamp_min_(-_LARGEST_EXPONENT).exp_(), _WARM_START_ITERATIONS)
    reduced -= rows.log()
    reduced -= columns.log().T
    return torch.from_numpy(linear_sum_assignment(reduced.numpy())[1])


def mutual_neighbours(similarities: Tensor) -> tuple[Tensor, Tensor]:
    """The rows and columns that are each other's nearest under CSLS, which discounts those near to everything."""
    x_to_y = similarities.numpy()  # NumPy selects several times faster
    y_to_x = np.ascontiguousarray(x_to_y.T)
    count = min(_CSLS_NEIGHBOURS, *similarities.shape)
    hubness_x, hubness_y = (np.partition(side, -count, 1)[:, -count:].mean(1) / 2 for side in (x_to_y, y_to_x))
    nearest_y = (x_to_y - hubness_y).argmax(1)
    nearest_x = (y_to_x - hubness_x).argmax(1)
    rows = np.flatnonzero(nearest_x[nearest_y] == np.arange(len(nearest_y)))
    return torch.from_numpy(rows), torch.from_numpy(nearest_y[rows])
