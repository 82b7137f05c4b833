"""Small steps of rigid alignment that the initializers and the scorer share."""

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


def assignment(costs: Tensor) -> Tensor:
    """For each row its column in the cheapest one-to-one matching.

    Taking Sinkhorn's potentials off the costs leaves that matching as it is, and shortens the search.
    """
    reduced = costs - costs.amin(1, keepdim=True)
    reduced = reduced - reduced.amin(0)
    reduced = reduced / (_WARM_START_BLUR * reduced.mean()).clamp_min(1e-30)
    kernel = (-reduced).clamp_min(-_LARGEST_EXPONENT).exp()
    rows, columns = sinkhorn_scalings(kernel, _WARM_START_ITERATIONS)
    return torch.from_numpy(linear_sum_assignment((reduced - rows.log() - columns.log().T).numpy())[1])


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
