"""Weights that leave out of each cloud what the other lacks.

A linear map cannot bend to move a surplus of rows, so it shows where one lies.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from rgm_sdrl.align.agreement import Scorer
from rgm_sdrl.align.gaps import BASIS, Gaps, worthwhile
from rgm_sdrl.align.initializers.rotations import rotations
from rgm_sdrl.align.matching import common_share, evening_weights, flattening_weights
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rows import ROWS_FOR_A_MEAN, ROWS_FOR_ALL_PAIRS, subsample
from rgm_sdrl.validation.choices import Choice, choose

#: This many known pairs give a linear map outright, and some can be spared to judge it.
ENOUGH_PAIRS = 20
_ROUNDS = 3
_STARTS = 4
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
    rows = subsample(len(cloud), ROWS_FOR_ALL_PAIRS)
    return cloud.reweighted(np.bincount(rows, flattening_weights(cloud.points[rows].numpy()), len(cloud)))


def whatever_the_sizes(problem: Problem, found: MapPair, gaps: Gaps, seed: int) -> tuple[MapPair, Choice]:
    """A search lays large groups on large ones. So this one runs with each cloud's groups made alike in size.

    It gives its best maps, and the choice "unequal" if they lay the clouds far closer than those `found` before.
    """

    def losses(maps: MapPair) -> np.ndarray:
        return gaps(maps) - (gaps.scorer.score(maps).pair_agreement if gaps.scorer.pairs else 0)

    flattened = replace(problem, x=_flattened(problem.x), y=_flattened(problem.y))
    best = min(rotations(flattened, _STARTS, seed), key=lambda maps: losses(maps).mean())
    return best, choose({"alike": losses(found), "unequal": losses(best)}, BASIS, margin=worthwhile(gaps(found)))


def balanced(problem: Problem, seed: int) -> Problem:
    x, y = problem.paired(ROWS_FOR_A_MEAN)
    if len(x) >= ENOUGH_PAIRS:
        return evened(problem, MapPair.through(x, y))
    # Search and reweighting take turns, which trims away what one cloud lacks.
    weighted = problem
    for _ in tracked(range(_ROUNDS), "balancing"):
        proposals = rotations(weighted, _STARTS, seed)
        found = max(map(Scorer(weighted).score, proposals), key=lambda score: score.free_total).maps
        weighted = evened(problem, found)
    best, choice = whatever_the_sizes(problem, found, Gaps(Scorer(problem)), seed)
    return evened(problem, best, common_share) if choice.winner == "unequal" else weighted
