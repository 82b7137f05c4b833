"""How near a row's image comes to the other cloud's rows, beside how near those are to each other."""

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors
from torch import Tensor
from torch.nn.functional import normalize

from rgm_sdrl.rgm import MapPair, Problem

_QUERIES = 1000
_MOST_ROWS = 20_000
_LIKENESS_ROWS = 4000
#: The likeness is measured on the principal axes between these. A few large clusters, related or not, lie before them.
_COARSE_AXES = 12
_MOST_AXES = 96
#: With fewer rows for each axis, a rotation can bring any two clouds near. With fewer axes, nothing is measured.
_ROWS_AN_AXIS = 25
_FEWEST_AXES = 32


def _spacing(queries: Tensor, rows: np.ndarray) -> float:
    search = NearestNeighbors(n_neighbors=2).fit(rows)
    across = search.kneighbors(queries.nan_to_num().numpy(), 1)[0]
    within = search.kneighbors(rows[:: len(rows) // _QUERIES + 1])[0][:, 1]
    return float(np.median(across) / np.median(within))


@torch.no_grad()
def relative_spacing(maps: MapPair, problem: Problem) -> float:
    """About 1 or more for two samples of one distribution, and far less if the very same rows are on both sides."""
    sides = (maps.forward, problem.x, problem.y), (maps.backward, problem.y, problem.x)
    return max(
        _spacing(apply(own.at_most(_QUERIES).points[None])[0], np.unique(other.at_most(_MOST_ROWS).points, axis=0))
        for apply, own, other in sides
    )


@torch.no_grad()
def neighbour_likeness(maps: MapPair, problem: Problem) -> float:
    """For wide clouds: 1 if the images have neighbours in Y as its own rows do, and 0 if no more than by chance."""
    y = problem.y.sample(_LIKENESS_ROWS)
    images = maps.forward(problem.x.sample(_QUERIES)[None])[0].nan_to_num()
    last_axis = min(_MOST_AXES, min(len(problem.x), len(problem.y)) // _ROWS_AN_AXIS)
    if last_axis < _FEWEST_AXES:
        return 0.0
    axes = torch.linalg.svd(y - y.mean(0), full_matrices=False)[2][_COARSE_AXES:last_axis].T
    y, images = (normalize((rows - rows.mean(0)) @ axes) for rows in (y, images))
    signs = torch.randn(axes.shape[1], generator=torch.Generator().manual_seed(0), dtype=y.dtype).sign()
    across, by_chance = ((rows @ y.T).amax(1).mean() for rows in (images, images * signs))
    within = (y[:_QUERIES] @ y.T).topk(2, 1)[0][:, 1].mean()
    return ((across - by_chance) / (within - by_chance).clamp_min(1e-3)).item()
