"""How near a row's image comes to the other cloud's rows, beside how near those are to each other."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import normalize

from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.maps import Map
from rgm_sdrl.rows import ROWS_FOR_A_FIT, ROWS_FOR_A_MEAN, subsample
from rgm_sdrl.validation.copies import row_codes

_SPACING_QUERIES = 200
_LIKENESS_ROWS = 4000
#: The likeness is measured on the principal axes between these. A few large clusters, related or not, lie before them.
_COARSE_AXES = 12
_MOST_AXES = 96
#: With fewer rows for each axis, a rotation can bring any two clouds near. With fewer axes, nothing is measured.
_ROWS_AN_AXIS = 25
_FEWEST_AXES = 32


class _Neighbourhood:
    def __init__(self, cloud: Cloud) -> None:
        rows = cloud.at_most(ROWS_FOR_A_FIT).points
        self.centre = rows.mean(0)  # float32 loses small distances far from the origin
        self.rows = rows[np.unique(row_codes(rows.numpy()), return_index=True)[1]]
        self.queries = self.rows[subsample(len(self.rows), _SPACING_QUERIES)]
        distances = self._distances(self.queries)
        self.within = distances.topk(min(2, len(self.rows)), 1, largest=False)[0][:, -1].median().clamp_min(1e-30)

    def _distances(self, points: Tensor) -> Tensor:
        return torch.cdist(points - self.centre, self.rows - self.centre)

    @torch.no_grad()
    def spacing(self, apply: Map, source: "_Neighbourhood") -> float:
        images = apply(source.queries[None])[0].nan_to_num()
        return (self._distances(images).amin(1).median() / self.within).item()


class Spacing:
    """About 1 or more for two samples of one distribution, and far less if the very same rows are on both sides."""

    def __init__(self, problem: Problem) -> None:
        self.x = _Neighbourhood(problem.x)
        self.y = _Neighbourhood(problem.y)
        self._found: dict[MapPair, float] = {}

    def __call__(self, maps: MapPair) -> float:
        if maps not in self._found:
            self._found[maps] = max(self.y.spacing(maps.forward, self.x), self.x.spacing(maps.backward, self.y))
        return self._found[maps]


@torch.no_grad()
def neighbour_likeness(maps: MapPair, problem: Problem) -> float:
    """For wide clouds: 1 if the images have neighbours in Y as its own rows do, and 0 if no more than by chance."""
    y = problem.y.sample(_LIKENESS_ROWS)
    images = maps.forward(problem.x.sample(ROWS_FOR_A_MEAN)[None])[0].nan_to_num()
    last_axis = min(_MOST_AXES, min(len(problem.x), len(problem.y)) // _ROWS_AN_AXIS)
    if last_axis < _FEWEST_AXES:
        return 0.0
    axes = torch.linalg.svd(y - y.mean(0), full_matrices=False)[2][_COARSE_AXES:last_axis].T
    y, images = (normalize((rows - rows.mean(0)) @ axes) for rows in (y, images))
    signs = torch.randn(axes.shape[1], generator=torch.Generator().manual_seed(0), dtype=y.dtype).sign()
    across, by_chance = ((rows @ y.T).amax(1).mean() for rows in (images, images * signs))
    within = (y[:ROWS_FOR_A_MEAN] @ y.T).topk(2, 1)[0][:, 1].mean()
    return ((across - by_chance) / (within - by_chance).clamp_min(1e-3)).item()
