"""Weights that leave out of each cloud what the other lacks.

A linear map cannot bend to move a surplus of rows, so it shows where one lies.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch

from rgm_sdrl.align.agreement import Scorer
from rgm_sdrl.align.gaps import Gaps
from rgm_sdrl.align.initializers.rotations import rotations
from rgm_sdrl.align.matching import common_share, evening_weights, flattening_weights
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rows import ROWS_FOR_A_MEAN, ROWS_FOR_ALL_PAIRS, subsample

#: This many known pairs give a linear map outright, and some can be spared to judge it.
ENOUGH_PAIRS = 20
_ROUNDS = 3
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


def size_free_losses(gaps: Gaps, maps: MapPair) -> np.ndarray:
    """Of each judged row: its gap, less the agreement of any known pairs."""
    return gaps(maps) - (gaps.scorer.score(maps).pair_agreement if gaps.scorer.pairs else 0)


def _closest(candidates: Sequence[MapPair], gaps: Gaps) -> MapPair:
    return min(candidates, key=lambda maps: size_free_losses(gaps, maps).mean())


def whatever_the_sizes(problem: Problem, gaps: Gaps, count: int, seed: int) -> MapPair:
    """A search lays large groups on large ones. So this one runs with each cloud's groups made alike in size."""
    flattened = replace(problem, x=_flattened(problem.x), y=_flattened(problem.y))
    return _closest(rotations(flattened, max(count // 2, 1), seed), gaps)


def _over_the_overlap(problem: Problem, count: int, seed: int) -> MapPair:
    """Search and reweighting take turns, which trims away what one cloud lacks."""
    weighted = problem
    for _ in tracked(range(_ROUNDS), "balancing"):
        best = _closest(rotations(weighted, max(count // 2, 1), seed), Gaps(Scorer(weighted)))
        weighted = evened(problem, best)
    return best


def balanced(problem: Problem, count: int, seed: int) -> Problem:
    x, y = problem.paired(ROWS_FOR_A_MEAN)
    if len(x) >= ENOUGH_PAIRS:
        return evened(problem, MapPair.through(x, y))
    gaps = Gaps(Scorer(problem))
    overlapping = _over_the_overlap(problem, count, seed)
    best = _closest([overlapping, whatever_the_sizes(problem, gaps, count, seed)], gaps)
    return evened(problem, best, evening_weights if best is overlapping else common_share)
