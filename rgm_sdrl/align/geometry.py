"""Small steps of rigid alignment that the search and the judges share."""

import numpy as np
import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from rgm_sdrl import rounding
from rgm_sdrl.measures.transport import gibbs_kernel, sinkhorn_scalings
from rgm_sdrl.rgm.maps import Map
from rgm_sdrl.rows import NEIGHBOURS

# The assignment's warm start: its entropic blur as a share of the mean cost, and its iterations.
_WARM_START_BLUR = 0.02
_WARM_START_ITERATIONS = 30


def procrustes(covariance: Tensor) -> Tensor:
    """The orthogonal matrix that best explains a cross-covariance, within its rank."""
    left, values, right = torch.linalg.svd(covariance, full_matrices=False)
    return left * (values > rounding.SINGLE * values[0]) @ right


def assignment(costs: Tensor) -> Tensor:
    """For each row its column in the cheapest one-to-one matching.

    Taking Sinkhorn's potentials off the costs leaves that matching as it is, and shortens the search.
    """
    reduced = costs - costs.amin(1, keepdim=True)
    # In place, since a matrix of 10,000 rows takes 400 MB.
    reduced -= reduced.amin(0)
    reduced /= (_WARM_START_BLUR * reduced.mean()).clamp_min(1e-30)
    rows, columns = sinkhorn_scalings(gibbs_kernel(-reduced), _WARM_START_ITERATIONS)
    reduced -= rows.log()
    reduced -= columns.log().T
    return torch.from_numpy(linear_sum_assignment(reduced.numpy())[1])


@torch.no_grad()
def joint_costs(forward: Map, backward: Map, x: Tensor, y: Tensor) -> Tensor:
    """The squared distance from each (x, F x) to each (B y, y)."""
    return torch.cdist(forward(x[None])[0], y).square() + torch.cdist(x, backward(y[None])[0]).square()


def nearness(a: Tensor, rotations: Tensor, b: Tensor) -> Tensor:
    """`[..., m, n]`: minus half the squared distances from the turned rows of a to those of b."""
    # Two further columns bring the squared lengths into the one product.
    turned = a @ rotations
    halves_a = -a.square().sum(1, keepdim=True).expand(*turned.shape[:-1], 1) / 2
    halves_b = -b.square().sum(1, keepdim=True) / 2
    left = torch.cat([turned, halves_a, torch.ones_like(halves_a)], -1)
    return left @ torch.cat([b, torch.ones_like(halves_b), halves_b], 1).T


def nearest_both_ways(similarities: Tensor) -> tuple[Tensor, Tensor]:
    """Each row with its nearest column, and then each column with its nearest row."""
    nearest_rows, nearest_columns = (torch.from_numpy(similarities.numpy().argmax(axis)) for axis in (0, 1))
    rows, columns = map(torch.arange, similarities.shape)
    return torch.cat([rows, nearest_rows]), torch.cat([nearest_columns, columns])


def mutual_neighbours(similarities: Tensor) -> tuple[Tensor, Tensor]:
    """The rows and columns that are each other's nearest under CSLS, which discounts those near to everything."""
    x_to_y = similarities.numpy()  # NumPy selects several times faster
    y_to_x = np.ascontiguousarray(x_to_y.T)
    count = min(NEIGHBOURS, *similarities.shape)
    hubness_x, hubness_y = (np.partition(side, -count, 1)[:, -count:].mean(1) / 2 for side in (x_to_y, y_to_x))
    nearest_y = (x_to_y - hubness_y).argmax(1)
    nearest_x = (y_to_x - hubness_x).argmax(1)
    rows = np.flatnonzero(nearest_x[nearest_y] == np.arange(len(nearest_y)))
    return torch.from_numpy(rows), torch.from_numpy(nearest_y[rows])
