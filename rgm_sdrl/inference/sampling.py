"""Samples of a posterior at one observation. The work is bounded, whatever the observation."""

import warnings

import numpy as np
from scipy.special import softmax

from rgm_sdrl.inference.densities import Density
from rgm_sdrl.rows import systematic_sample

#: Reweighted samples are chosen among this many draws for each at first, and at most among that many.
_FIRST_DRAWS = 3
_MOST_DRAWS = 20
_FEWEST_DRAWS = 2000
#: If the draws are worth fewer than this, the two networks disagree, and the plain posterior is the safer answer.
_FEWEST_EFFECTIVE = 50


def _effective(log_weights: np.ndarray) -> float:
    return float(1 / np.sum(softmax(log_weights) ** 2))


def posterior_samples(density: Density, count: int, values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`values` is the observation's row of statistics."""
    if density.reweighting is None:
        return density.parameter_scale.inverse(density.proposals(count, values, rng)[0])
    standard, _, log_weights = density.proposals(max(_FIRST_DRAWS * count, _FEWEST_DRAWS), values, rng)
    wanted = max(count, _FEWEST_EFFECTIVE)
    further = int(min(wanted / _effective(log_weights) - 1, _MOST_DRAWS / _FIRST_DRAWS - 1) * len(standard))
    if further > 0:
        more, _, their_weights = density.proposals(further, values, rng)
        standard = np.vstack([standard, more])
        log_weights = np.concatenate([log_weights, their_weights])
    if _effective(log_weights) < _FEWEST_EFFECTIVE:
        message = "at this x the learnt likelihood and the posterior disagree, so the samples are not reweighted"
        warnings.warn(message, stacklevel=3)
        return density.parameter_scale.inverse(standard[:count])
    chosen = systematic_sample(softmax(log_weights), count)
    return density.parameter_scale.inverse(standard[chosen])
