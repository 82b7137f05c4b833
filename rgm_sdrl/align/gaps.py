"""How closely a pair of maps lays two clouds on each other, whatever the sizes of their groups."""

import numpy as np
import torch

from rgm_sdrl.align.agreement import Scorer
from rgm_sdrl.rgm import MapPair

BASIS = "gap to the nearest row"
#: The rows lie as far apart, at some place, as this neighbour is.
_NEIGHBOUR = 5
#: Other maps fit far better if they close this share of what a gap has beyond 1, and at least that much of it.
_WORTHWHILE_CLOSING = (0.4, 0.04)


def worthwhile(gaps: np.ndarray) -> float:
    """By how much other maps must lower these gaps."""
    share, least = _WORTHWHILE_CLOSING
    return max(share * (float(gaps.mean()) - 1), least)


class Gaps:
    def __init__(self, scorer: Scorer) -> None:
        self.scorer = scorer
        self.spacings = []
        within = []
        for rows in (scorer.x.rows, scorer.y.rows):
            distinct = rows.unique(dim=0)  # weights repeat rows
            nearest = torch.cdist(rows, distinct).topk(min(_NEIGHBOUR + 1, len(distinct)), 1, largest=False)[0]
            spacings = nearest[:, -1].clamp_min(nearest[:, -1].mean() / _NEIGHBOUR + 1e-30)  # a few may nearly coincide
            self.spacings.append(spacings)
            within.append(nearest[:, min(1, len(distinct) - 1)] / spacings)
        # A joint distance adds the squares of both spaces.
        self.unit = 2**0.5 * torch.cat(within).mean().clamp_min(1 / _NEIGHBOUR)

    def __call__(self, maps: MapPair) -> np.ndarray:
        """From each row of either cloud to the nearest of the other. Their mean is 1 for two samples of one cloud."""
        distances = self.scorer.distances(maps).sqrt()
        sides = zip(self.spacings, (distances.min(0), distances.min(1)))
        return (torch.cat([nearest / spacings[rows] for spacings, (nearest, rows) in sides]) / self.unit).numpy()
