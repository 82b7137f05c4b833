"""Weights that leave out of each cloud what the other lacks.

A linear map cannot bend to move a surplus of rows, so it shows where one lies.
"""

from dataclasses import replace

import torch

from rgm_sdrl.align.agreement import Scorer
from rgm_sdrl.align.initializers.rotations import rotations
from rgm_sdrl.align.matching import evening_weights
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem

# This many known pairs give the linear map outright. With fewer, search and reweighting take turns.
_ENOUGH_PAIRS = 20
_MOST_PAIRS = 1000
_ROUNDS = 3
_STARTS = 3


@torch.no_grad()
def _evened(problem: Problem, maps: MapPair) -> Problem:
    """Weighs each row by the other cloud's density around its image."""
    x = problem.x.points[:]
    y = problem.y.points[:]
    from_x = torch.cat([x, maps.forward(x[None])[0]], 1).numpy()
    from_y = torch.cat([maps.backward(y[None])[0], y], 1).numpy()
    return replace(
        problem,
        x=problem.x.reweighted(evening_weights(from_x, from_y)),
        y=problem.y.reweighted(evening_weights(from_y, from_x)),
    )


def balanced(problem: Problem, seed: int) -> Problem:
    x, y = problem.paired(_MOST_PAIRS)
    if len(x) >= _ENOUGH_PAIRS:
        return _evened(problem, MapPair.through(x, y))
    weighted = problem
    for _ in tracked(range(_ROUNDS), "balancing"):
        proposals = rotations(weighted, _STARTS, seed)
        best = max(map(Scorer(weighted).score, proposals), key=lambda score: score.free_total)
        weighted = _evened(problem, best.maps)
    return weighted
