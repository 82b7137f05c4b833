"""Calibration. Features separate their training rows too well, which makes a predictor of classes overconfident.

Held-out rows set two numbers: a factor on the logits, as in temperature scaling, and the share of rows whose class
has nothing to do with their features. The second keeps a row far from all others from getting a certain answer.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_FACTORS = np.geomspace(0.05, 3, 40)
# The factor's prior is log-normal. It matters only with a few dozen held-out rows. Those have also chosen the network,
# and so flatter it, which is why the prior leans toward doubt.
_PRIOR_MEDIAN = 0.5
_PRIOR_LOG_DEVIATION = 0.3
# Each of these is as likely as the next beforehand.
_NOISE_SHARES = np.geomspace(1e-4, 0.3, 15)
_MATCHING_ROUNDS = 10


class Confidence(NamedTuple):
    factor: float
    noise: float


def held_out_confidence(logits: np.ndarray, blind: np.ndarray, codes: np.ndarray) -> Confidence:
    """The posterior means. The factor scales the step from the `blind` logits, those of the classes' frequencies."""
    rows = np.arange(len(codes))
    sharp = np.array([softmax(blind + factor * (logits - blind), axis=1)[rows, codes] for factor in _FACTORS])
    by_chance = softmax(blind)[codes]
    likelihoods = np.column_stack([np.log((1 - noise) * sharp + noise * by_chance).sum(1) for noise in _NOISE_SHARES])
    prior = -0.5 * (np.log(_FACTORS / _PRIOR_MEDIAN) / _PRIOR_LOG_DEVIATION) ** 2
    posterior = softmax(likelihoods + prior[:, None])
    return Confidence(float(posterior.sum(1) @ _FACTORS), float(posterior.sum(0) @ _NOISE_SHARES))


def shift_to_frequencies(logits: np.ndarray, blind: np.ndarray) -> np.ndarray:
    """What to add to each class's logit, so that its mean probability is its frequency. By iterative scaling."""
    shift = np.zeros(len(blind))
    for _ in range(_MATCHING_ROUNDS):
        shift += blind - np.log(softmax(logits + shift, axis=1).mean(0))
    return shift
