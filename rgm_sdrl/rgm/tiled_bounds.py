"""What the lower bounds need of a cost matrix that is too large to hold: its row means and its quantiles."""

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.measures.costs import Cost
from rgm_sdrl.rows import upper_tiles

_TILE, _BINS = 2048, 2**16


def summarize(cost: Cost, points: Tensor) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's root mean square cost, and the mean and share of the costs in each of many narrow bins."""
    squares, counts, sums = np.zeros(len(points)), np.zeros(_BINS), np.zeros(_BINS)
    low, high = (value.item() for value in cost(points[:: len(points) // _TILE + 1]).aminmax())
    low, high = 1.5 * low - 0.5 * high, 1.5 * high - 0.5 * low  # the end bins take whatever lies beyond
    for rows, columns in upper_tiles(len(points), _TILE):
        tile, times = cost(points[rows], None if rows == columns else points[columns]), 1 + (rows != columns)
        squares[rows] += tile.square().sum(1).numpy()
        if times == 2:
            squares[columns] += tile.square().sum(0).numpy()
        bins = ((tile - low) * (_BINS / (high - low or 1))).clamp_(0, _BINS - 1).long().ravel()
        counts += times * torch.bincount(bins, minlength=_BINS).numpy()
        sums += times * torch.bincount(bins, tile.ravel(), _BINS).numpy()
    return np.sqrt(squares / len(points)), sums[counts > 0] / counts[counts > 0], counts[counts > 0] / counts.sum()
