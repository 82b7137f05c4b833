"""How closely a pair of maps lays two clouds on each other, whatever the sizes of their groups."""

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.align.agreement import Scorer
from rgm_sdrl.rgm import MapPair

BASIS = "gap to the nearest row"
#: The rows lie as far apart, at some place, as this neighbour is.
_NEIGHBOUR = 5
#: Below the first, two gaps differ by noise. Maps whose gap lies within the second of 1 fit about as two samples do.
_NOISE, _NEARLY_CLOSED = 0.04, 0.2


def worthwhile(gaps: np.ndarray) -> float:
    """Wrong maps can lower these gaps a little. So others must halve their excess over 1, and nearly close it."""
    excess = float(gaps.mean()) - 1
    return max(excess / 2, excess - _NEARLY_CLOSED, _NOISE)


def _to_neighbours(rows: Tensor) -> tuple[Tensor, Tensor]:
    """The squared distance from each row to its nearest, and to the one that sets the spacing."""
    distinct = rows.unique(dim=0)  # weights repeat rows
    nearest = torch.cdist(rows, distinct).topk(min(_NEIGHBOUR + 1, len(distinct)), 1, largest=False)[0].square()
    spacings = nearest[:, -1].clamp_min(nearest[:, -1].mean() / _NEIGHBOUR**2 + 1e-30)  # a few may nearly coincide
    return nearest[:, min(1, len(distinct) - 1)], spacings


class Gaps:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        nearest, spacings = zip(*(_to_neighbours(frame.rows) for frame in (scorer.x, scorer.y)))
        self.unit = (torch.cat(nearest) / torch.cat(spacings)).sqrt().mean().clamp_min(1 / _NEIGHBOUR)
        # A joint distance adds the squares of both spaces. So does this, or a noisy side would be held to a sharp one.
        of_both = spacings[0].mean() + spacings[1].mean()
        self.spacings = [side * (of_both / side.mean()) for side in spacings]

    def __call__(self, maps: MapPair) -> np.ndarray:
        """From each row of either cloud to the nearest of the other. Their mean is 1 for two samples of one cloud."""
        distances = self.scorer.distances(maps)
        sides = zip(self.spacings, (distances.min(0), distances.min(1)))
        squares = torch.cat([nearest / spacings[rows] for spacings, (nearest, rows) in sides])
        return (squares.sqrt() / self.unit).numpy()
