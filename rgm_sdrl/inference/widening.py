"""Widens a posterior that is too sure of itself, as one that was fitted to few simulations often is."""

from functools import cache

import numpy as np
from scipy.optimize import brentq

from rgm_sdrl.flows.density_training import Examples
from rgm_sdrl.flows.mixtures import MixtureFlow
from rgm_sdrl.inference.densities import Conditional
from rgm_sdrl.rows import ROWS_FOR_A_MEAN

_DRAWS_A_ROW = 16
#: In log units of the components' scales.
_MOST_WIDENING = 0.5
_TOLERANCE = 0.01


def _denser_share(flow: MixtureFlow, held_out: Examples, seed: int) -> float:
    """The mean mass that is denser than the true parameters. It is a half if the posterior is calibrated."""
    posterior = Conditional(flow)
    truth = held_out.y[:ROWS_FOR_A_MEAN]
    context = held_out.context[:ROWS_FOR_A_MEAN]
    repeated = context.repeat(_DRAWS_A_ROW, axis=0)
    _, of_draws = posterior.sample(len(repeated), repeated, np.random.default_rng(seed))
    return float(np.mean(of_draws > posterior.log_prob(truth, context).repeat(_DRAWS_A_ROW)))


def widening(flow: MixtureFlow, held_out: Examples, seed: int) -> float:
    """The log factor at which the held-out parameters lie as deep within the posterior as its own draws do.

    It is never negative, since held-out simulations are few, and too narrow a posterior is the worse error.
    """
    # The same simulations chose the network, and so flatter it. A standard error of their mean rank offsets that.
    aim = 0.5 - (12 * min(len(held_out.y), ROWS_FOR_A_MEAN)) ** -0.5

    @cache
    def excess(log_factor: float) -> float:
        return _denser_share(flow.widened(log_factor), held_out, seed) - aim

    if excess(0) <= 0:
        return 0.0
    if excess(_MOST_WIDENING) >= 0:
        return _MOST_WIDENING
    return float(brentq(excess, 0, _MOST_WIDENING, xtol=_TOLERANCE))
