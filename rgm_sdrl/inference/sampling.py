"""Samples of equal weight from weighted draws. The work is bounded, whatever the observation."""

import warnings

import numpy as np

from rgm_sdrl.inference.conditioned import Conditioned, Draws, effective_size
from rgm_sdrl.rows import systematic_sample

#: Samples are chosen among this many draws for each at first, and at most among that many.
_FIRST_DRAWS = 3
_MOST_DRAWS = 20
_FEWEST_DRAWS = 2000
#: If the draws are worth fewer than this, their weights are noise, and the proposal is the safer answer.
_FEWEST_EFFECTIVE = 50


def resampled(posterior: Conditioned, count: int, rng: np.random.Generator) -> np.ndarray:
    draws = posterior.draws(max(_FIRST_DRAWS * count, _FEWEST_DRAWS), rng)
    shortfall = max(count, _FEWEST_EFFECTIVE) / effective_size(draws.log_weights)
    further = int((min(shortfall, _MOST_DRAWS / _FIRST_DRAWS) - 1) * len(draws.standard))
    if further > 0:
        draws = Draws(*map(np.concatenate, zip(draws, posterior.draws(further, rng))))
    if effective_size(draws.log_weights) < _FEWEST_EFFECTIVE:
        message = "at this x the learnt likelihood and the proposal disagree, so the samples are not reweighted"
        warnings.warn(message, stacklevel=4)
        return draws.standard[:count]
    return draws.standard[systematic_sample(draws.weights, count)]
