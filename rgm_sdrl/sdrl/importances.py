"""How much each column matters to the prediction."""

from collections.abc import Callable

import numpy as np

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import StackedMLP

_ROWS, _MOST_COLUMNS = 300, 200


def importances(fold: Fold, network: Network, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """Each column's share of the squared change in the prediction when it alone is shuffled among 300 rows.

    Of a wide table, only the 200 columns with the largest first weights are tried; the others get 0.
    """
    encoding = fold.encoding
    owners = encoding.input_columns
    x = fold.unweighted(_ROWS).x[:]
    tried, others = np.arange(encoding.used_width), x[np.random.default_rng(0).permutation(len(x))]
    if encoding.used_width > _MOST_COLUMNS and isinstance(network, StackedMLP):
        reach = (network.input_norms()[0].detach().numpy() * x.std(0)) ** 2
        tried = np.argsort(-np.bincount(owners, reach, encoding.used_width))[:_MOST_COLUMNS]
    changes, before, mixed = np.zeros(encoding.used_width), predict(x), x.copy()
    for column in tried:
        own = np.flatnonzero(owners == column)
        mixed[:, own] = others[:, own]
        changes[column] = np.sum((predict(mixed) - before) ** 2)
        mixed[:, own] = x[:, own]
    return encoding.widened(changes / (changes.sum() or 1.0))
