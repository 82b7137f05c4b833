"""Independent inputs get a lasso, since some are useless. Redundant ones get noise, so that all of them are used."""

import math

import numpy as np

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Stack
from rgm_sdrl.networks.base import Network
from rgm_sdrl.training.batches import Sampler, Source
from rgm_sdrl.validation.ablation import in_use

_LASSO = 6
_FEATURE_NOISE = 0.1
_SAMPLED_ROWS = 300


def independence(x: np.ndarray) -> float:
    """tr(C)² / tr(C²) for the covariance C of centred x, as a share of its columns. It is 1 if they are independent."""
    products = x @ x.T
    # Only pairs of different rows enter tr(C²), so that the estimate holds with more columns than rows.
    squares = np.mean(products[np.triu_indices(len(x), 1)] ** 2)
    return min(np.diag(products).mean() ** 2 / (squares * x.shape[1]), 1.0) if squares else 1.0


def _uniform(deviation: float) -> Sampler:
    """It is several times faster to draw than Gaussian noise."""
    return lambda rng, shape: (rng.random(shape, np.float32) - 0.5) * (deviation * math.sqrt(12))


def regularizers(stack: Stack, fold: Fold, network: Network) -> tuple[float, list[Source]]:
    """The lasso's strength, in steps of Adam's size; and the sources of noise. Both fade as the rows grow many."""
    x = fold.at_most(_SAMPLED_ROWS).x[:][:, : fold.widest].astype(float)
    x -= x.mean(0)
    share = independence(x)
    _, inputs, units = network.get_parameter("layers.0.weight").shape
    sources: list[Source] = []
    if inputs == fold.widest and in_use("noise on the inputs"):  # a table with bins has rows to spare
        deviation = (1 - share) * math.sqrt(min(inputs / len(fold), 1)) * x.std()
        sources.append(stack.noise("jitter", _uniform(float(deviation)), inputs))
    if in_use("noise on the features"):
        sources.append(stack.noise("noise", _uniform(_FEATURE_NOISE), *network.out_shape))
    lasso = _LASSO * share * math.sqrt(units * math.log(inputs + 1) / len(fold))
    return lasso * in_use("the lasso on the inputs"), sources
