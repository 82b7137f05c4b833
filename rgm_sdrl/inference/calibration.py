"""Checks a posterior on simulations that it was not fitted to: are their true parameters where it says they are?"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import softmax

from rgm_sdrl.inference.densities import Density
from rgm_sdrl.inference.fitting import Simulations
from rgm_sdrl.progress import tracked

MOST_SIMULATIONS = 1000
_DRAWS = 200
_REWEIGHTED_DRAWS = 600
_LEVELS = (0.5, 0.9)
JOINT = "all jointly"


def calibration(density: Density, simulations: Simulations, names: list[Any]) -> pd.DataFrame:
    """A row for each parameter, and a last one for their joint regions of highest density.

    A rank is the posterior's mass below the true value, or in the last row the mass that is denser than it. If the
    posterior is right, ranks are uniform (Talts et al. 2018). So are the prior's, hence the contraction.
    """
    rng = np.random.default_rng(0)
    theta = simulations.theta[:MOST_SIMULATIONS]
    values = density.statistics(simulations.x[:MOST_SIMULATIONS])
    scale = density.parameter_scale
    at_truth = density.unnormalized(theta, values) + scale.log_slope(theta)
    ranks = np.empty((len(theta), theta.shape[1] + 1))
    variances = np.empty(theta.shape)
    draws = _DRAWS if density.reweighting is None else _REWEIGHTED_DRAWS
    for row in tracked(range(len(theta)), "calibrating"):
        standard, log_q, log_weights = density.proposals(draws, values[row : row + 1], rng)
        samples = scale.inverse(standard)
        weights = softmax(log_weights)
        is_denser = log_q + log_weights + scale.log_slope(samples) > at_truth[row]
        ranks[row] = weights @ np.column_stack([samples < theta[row], is_denser])
        variances[row] = weights @ (standard - weights @ standard) ** 2
    ranks = (ranks * draws + rng.random(ranks.shape)) / (draws + 1)  # which makes them continuous

    # A parameter's intervals are central, and the joint regions start at the densest point.
    smallest_level = np.column_stack([np.abs(2 * ranks[:, :-1] - 1), ranks[:, -1]])
    contraction = 1 - variances.mean(0) / scale(theta).var(0)
    found = {f"coverage_{level:.0%}".rstrip("%"): (smallest_level <= level).mean(0) for level in _LEVELS}
    found["rank_p_value"] = stats.ks_1samp(ranks, stats.uniform.cdf, axis=0).pvalue
    found["contraction"] = np.append(contraction, contraction.mean())
    return pd.DataFrame(found, pd.Index([*names, JOINT], name="parameter"))
