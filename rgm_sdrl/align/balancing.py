"""Weights that leave out of each cloud what the other lacks.

A linear map cannot bend to move a surplus of rows, so it shows where one lies.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from rgm_sdrl.align.agreement import Scorer
from rgm_sdrl.align.initializers.rotations import rotations
from rgm_sdrl.align.matching import evening_weights, flattening_weights
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rows import subsample

# This many known pairs give the linear map outright. With fewer, search and reweighting take turns.
_ENOUGH_PAIRS = 20
_MOST_ROWS = 2000
_ROUNDS = 3
_STARTS = 3
Weigh = Callable[[np.ndarray, np.ndarray], np.ndarray]


@torch.no_grad()
def evened(problem: Problem, maps: MapPair, weigh: Weigh = evening_weights) -> Problem:
    """Weighs each row by the other cloud's density around its image."""
    x = problem.x.points[:]
    y = problem.y.points[:]
    from_x = torch.cat([x, maps.forward(x[None])[0]], 1).numpy()
    from_y = torch.cat([maps.backward(y[None])[0], y], 1).numpy()
    return replace(
        problem,
        x=problem.x.reweighted(weigh(from_x, from_y)),
        y=problem.y.reweighted(weigh(from_y, from_x)),
    )


def _flattened(cloud: Cloud) -> Cloud:
    rows = subsample(len(cloud), _MOST_ROWS)
    return cloud.reweighted(np.bincount(rows, flattening_weights(cloud.points[rows].numpy()), len(cloud)))


def flattened(problem: Problem) -> Problem:
    """With each cloud's groups made about alike in size, which takes no map."""
    return replace(problem, x=_flattened(problem.x), y=_flattened(problem.y))


def balanced(problem: Problem, seed: int) -> Problem:
    x, y = problem.paired(_MOST_ROWS)
    if len(x) >= _ENOUGH_PAIRS:
        return evened(problem, MapPair.through(x, y))
    weighted = problem
    for _ in tracked(range(_ROUNDS), "balancing"):
        proposals = rotations(weighted, _STARTS, seed)
        best = max(map(Scorer(weighted).score, proposals), key=lambda score: score.free_total)
        weighted = evened(problem, best.maps)
    return weighted
