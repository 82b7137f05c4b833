"""Checks a posterior on simulations that it was not fitted to: are their true parameters where it says they are?"""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from rgm_sdrl.inference.fitting import AnyDensity, Simulations
from rgm_sdrl.progress import tracked

MOST_SIMULATIONS = 1000
#: For each simulation, and three times as many if they are weighted.
_DRAWS = 200
_LEVELS = (0.5, 0.9)
JOINT = "all jointly"


def calibration(density: AnyDensity, simulations: Simulations, names: list[Any]) -> pd.DataFrame:
    """A row for each parameter, and a last one for their joint regions of highest density.

    A rank is the posterior's mass below the true value, or in the last row the mass that is denser than it. If the
    posterior is right, ranks are uniform (Talts et al. 2018). So are the prior's, hence the contraction.
    """
    rng = np.random.default_rng(0)
    theta, x = simulations.take(slice(MOST_SIMULATIONS))
    scale = density.parameter_scale
    ranks = np.empty((len(theta), theta.shape[1] + 1))
    variances = np.empty(theta.shape)
    draws = 3 * _DRAWS if density.is_weighted else _DRAWS
    for row, posterior in enumerate(tracked(density.given(x), "calibrating", total=len(x))):
        drawn = posterior.draws(draws, rng)
        truth, samples, weights = theta[[row]], scale.inverse(drawn.standard), drawn.weights
        at_truth = posterior.unnormalized(scale(truth)) + scale.log_slope(truth)
        is_denser = drawn.unnormalized + scale.log_slope(samples) > at_truth
        ranks[row] = weights @ np.column_stack([samples < truth, is_denser])
        variances[row] = weights @ (drawn.standard - weights @ drawn.standard) ** 2
    ranks = (ranks * draws + rng.random(ranks.shape)) / (draws + 1)  # which makes them continuous

    # A parameter's intervals are central, and the joint regions start at the densest point.
    smallest_level = np.column_stack([np.abs(2 * ranks[:, :-1] - 1), ranks[:, -1]])
    contraction = 1 - variances.mean(0) / scale(theta).var(0)
    found = {f"coverage_{level:.0%}".rstrip("%"): (smallest_level <= level).mean(0) for level in _LEVELS}
    found["rank_p_value"] = stats.ks_1samp(ranks, stats.uniform.cdf, axis=0).pvalue
    found["contraction"] = np.append(contraction, contraction.mean())
    return pd.DataFrame(found, pd.Index([*names, JOINT], name="parameter"))
