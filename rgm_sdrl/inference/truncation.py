"""Draws from the prior, cut down to the bulk of a posterior."""

import numpy as np
from scipy.special import softmax

from rgm_sdrl.inference.conditioned import Bulk
from rgm_sdrl.inference.metropolis import moved, sweeps
from rgm_sdrl.inference.stated_priors import StatedPrior
from rgm_sdrl.rows import systematic_sample


def _by_rejection(prior: StatedPrior, bulk: Bulk, count: int, rng: np.random.Generator) -> np.ndarray | None:
    """It is exact. None if it would take more work than the chains do."""
    kept: list[np.ndarray] = []
    while sum(map(len, kept)) < count:
        theta = prior.draw(count, int(rng.integers(2**31)))
        kept.append(theta[bulk.holds_theta(theta)])
        if len(kept[0]) * sweeps(theta.shape[1]) < count:
            return None
    return np.vstack(kept)[:count]


def _by_chains(prior: StatedPrior, bulk: Bulk, count: int, rng: np.random.Generator) -> np.ndarray:
    """Draws from the posterior are resampled to follow the prior, and Metropolis steps then part their copies."""
    scale = bulk.posterior.scale

    def log_target(standard: np.ndarray) -> np.ndarray:
        return np.where(bulk.holds(standard), scale.standard_log_prob(prior.log_prob, standard), -np.inf)

    draws = bulk.draws
    starts = draws.standard[systematic_sample(softmax(log_target(draws.standard) - draws.log_proposal), count)]
    return scale.inverse(moved(starts, log_target, draws.standard, rng))


def truncated_draws(prior: StatedPrior, bulk: Bulk, count: int, rng: np.random.Generator) -> np.ndarray:
    exact = _by_rejection(prior, bulk, count, rng)
    return _by_chains(prior, bulk, count, rng) if exact is None else exact


def topped_up(
    theta: np.ndarray, is_covered: np.ndarray, spare: int, rng: np.random.Generator
) -> tuple[np.ndarray, int]:
    """As many rows of theta, and how many spare simulations join them, so that together they are spread as theta is.

    The spare ones lie only where `is_covered` holds. So more of the new ones must lie elsewhere.
    """
    covered, others = theta[is_covered], theta[~is_covered]
    if len(others):
        spare = min(spare, len(theta) * len(covered) // len(others))
    elsewhere = len(others) + spare * len(others) // len(theta)
    rows = [np.resize(others, (elsewhere, theta.shape[1])), covered[: len(theta) - elsewhere]]
    return rng.permutation(np.vstack(rows)), spare
