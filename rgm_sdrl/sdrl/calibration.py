"""Temperature scaling. Features separate their training rows too well, which makes a predictor overconfident."""

import numpy as np
from scipy.special import log_softmax, softmax

_FACTORS = np.geomspace(0.05, 3, 60)
# The factor's prior is log-normal. It matters only with a few dozen held-out rows. Those have also chosen the network,
# and so flatter it, which is why the prior leans toward doubt.
_PRIOR_MEDIAN = 0.55
_PRIOR_LOG_DEVIATION = 0.5


def confidence_factor(logits: np.ndarray, blind: np.ndarray, codes: np.ndarray) -> float:
    """By how much to scale the step from the `blind` logits to these: the posterior mean, given held-out rows."""
    rows = np.arange(len(codes))
    likelihoods = [log_softmax(blind + factor * (logits - blind), axis=1)[rows, codes].sum() for factor in _FACTORS]
    prior = -0.5 * (np.log(_FACTORS / _PRIOR_MEDIAN) / _PRIOR_LOG_DEVIATION) ** 2
    return float(softmax(likelihoods + prior) @ _FACTORS)
