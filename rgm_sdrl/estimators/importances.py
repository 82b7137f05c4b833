"""How much each column matters to the prediction."""

from collections.abc import Callable

import numpy as np

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.networks.averaged import MeanOfMembers
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import StackedMLP

_ROWS = 300
_MOST_COLUMNS = 200


def importances(fold: Fold, network: Network, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each column's share of the squared change in the prediction when it alone is shuffled among 300 rows.

    Of a wide table, only the 200 columns with the largest first-layer weights are tried; the others get 0.
    """
    encoding = fold.encoding
    owners = encoding.input_columns
    x = fold.unweighted(_ROWS).x[:]
    shuffled = x[np.random.default_rng(0).permutation(len(x))]
    tried = np.arange(encoding.used_width)
    if encoding.used_width > _MOST_COLUMNS and isinstance(network, StackedMLP | MeanOfMembers):
        influence = (network.input_norms()[0].detach().numpy() * x.std(0)) ** 2
        tried = np.argsort(-np.bincount(owners, influence, encoding.used_width))[:_MOST_COLUMNS]
    changes = np.zeros(encoding.used_width)
    before = predict(x)
    mixed = x.copy()
    for column in tried:
        own = np.flatnonzero(owners == column)
        mixed[:, own] = shuffled[:, own]
        changes[column] = np.sum((predict(mixed) - before) ** 2)
        mixed[:, own] = x[:, own]
    return encoding.widened(changes / (changes.sum() or 1.0))
