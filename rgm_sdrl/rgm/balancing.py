"""Weights that leave out of each cloud what the other lacks."""

from dataclasses import replace

import numpy as np
import torch

from rgm_sdrl.networks.base import Network
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm.candidates import Candidate, Jury
from rgm_sdrl.rgm.clouds import Cloud, Problem
from rgm_sdrl.rgm.matching import density_ratio
from rgm_sdrl.rgm.orthogonal import affine, orthogonal_maps
from rgm_sdrl.rows import subsample

_ROUNDS, _ENOUGH_PAIRS = 3, 20
# Density ratios are noisy, so one above this counts as even.
_EVEN = 0.65


@torch.no_grad()
def density_ratios(candidate: Candidate, x: torch.Tensor, y: torch.Tensor) -> tuple[np.ndarray, np.ndarray]:
    """For each row of x the other cloud's density over its own, under these maps; and for each row of y."""
    a = torch.cat([x, candidate.forward(x[None])[0]], 1).numpy()
    b = torch.cat([candidate.backward(y[None])[0], y], 1).numpy()
    return density_ratio(a, b), density_ratio(b, a)


def reweighted(cloud: Cloud, factors: np.ndarray) -> Cloud:
    weights = factors if cloud.weights is None else factors * cloud.weights
    return Cloud(cloud.points, weights / weights.sum())


def _ridge(inputs: torch.Tensor, outputs: torch.Tensor) -> Network:
    a, b = inputs - inputs.mean(0), outputs - outputs.mean(0)
    gram = a @ a.T
    penalty = (0.3 * gram.trace() / len(a)).clamp_min(1e-12) * torch.eye(len(a), dtype=a.dtype)
    return affine(a.T @ torch.linalg.solve(gram + penalty, b), inputs.mean(0), outputs.mean(0))


def _evened(problem: Problem, witness: Candidate) -> Problem:
    ratios = density_ratios(witness, problem.x.points[:], problem.y.points[:])
    x, y = (((side / _EVEN) ** 2).clip(0.01, 1) for side in ratios)
    return replace(problem, x=reweighted(problem.x, x), y=reweighted(problem.y, y))


def balanced(problem: Problem, seed: int) -> Problem:
    """A linear map cannot bend to move a surplus, so it shows where one lies. Enough pairs give one outright."""
    x, y = (side[subsample(len(side), 1000)] for side in problem.paired())
    if len(x) >= _ENOUGH_PAIRS:
        return _evened(problem, Candidate("ridge", _ridge(x, y), _ridge(y, x)))
    weighted = problem
    for _ in tracked(range(_ROUNDS), "balancing"):
        jury, maps = Jury(weighted), orthogonal_maps(weighted, seed, members=12, balanced=False)
        weighted = _evened(problem, max(maps, key=lambda candidate: jury.judge(candidate).score(True)))
    return weighted
