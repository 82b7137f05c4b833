"""What the lower bounds need of a cost matrix that is too large to hold: its row means and its quantiles."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.measures.costs import Cost
from rgm_sdrl.rows import upper_tiles

_TILE = 2048
_BINS = 2**16


class CostSummary(NamedTuple):
    #: Each row's root mean square cost.
    eccentricities: np.ndarray
    #: The mean of the costs in each of many narrow bins, and their share of all costs.
    costs: np.ndarray
    shares: np.ndarray


def summarize(cost: Cost, points: Tensor) -> CostSummary:
    # The bins span twice the range of a subsample's costs. The two at the ends take whatever lies beyond.
    least, greatest = (value.item() for value in cost(points[:: len(points) // _TILE + 1]).aminmax())
    low = least - (greatest - least) / 2
    bins_a_unit = _BINS / (2 * (greatest - least) or 1)

    squares = np.zeros(len(points))
    counts = np.zeros(_BINS)
    sums = np.zeros(_BINS)
    for rows, columns in upper_tiles(len(points), _TILE):
        on_diagonal = rows == columns
        tile = cost(points[rows], None if on_diagonal else points[columns])
        squares[rows] += tile.square().sum(1).numpy()
        if not on_diagonal:
            squares[columns] += tile.square().sum(0).numpy()
        copies = 1 if on_diagonal else 2
        bins = ((tile - low) * bins_a_unit).clamp_(0, _BINS - 1).long().ravel()
        counts += copies * torch.bincount(bins, minlength=_BINS).numpy()
        sums += copies * torch.bincount(bins, tile.ravel(), _BINS).numpy()
    filled = counts > 0
    return CostSummary(np.sqrt(squares / len(points)), sums[filled] / counts[filled], counts[filled] / counts.sum())
