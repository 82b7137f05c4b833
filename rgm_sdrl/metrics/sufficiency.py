"""How much x still says about y once the features are known. Sufficient features leave nothing.

Three models predict y from the features, and a forest predicts it from x. All learn on the training rows. On held-out
rows their predictions are pooled, once without that forest's and once with it. The gain in log-likelihood estimates
I(x; y | features). What the forest cannot find in x is not counted.
"""

import math
import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

# Numbers are cut into quantile bins, so that y's spread and shape count as well as its mean.
_BINS = 8
# The rarest classes beyond these are pooled, and further columns of y are not looked at.
_MAX_CLASSES = 20
_MAX_COLUMNS = 3
_TREES = 40
_LEAF_ROWS = 5
# Each split of the forest looks at a third of the columns, but at no more than this.
_MAX_SPLIT_COLUMNS = 32
# Every prediction is mixed with this share of the classes' frequencies, so that no row is impossible.
_SMOOTHING = 0.02


class Rows(NamedTuple):
    #: Numbers, dense or sparse. NaN is a missing value.
    x: Any
    features: np.ndarray
    #: The numbers of the classes, or a matrix of values.
    y: np.ndarray


class Information(NamedTuple):
    """In nats a row. Of several columns of y, it is the mean."""

    #: What the features say about y.
    kept: float
    #: What x says beyond them.
    residual: float
    #: The same for a forest that is handed the wrong rows, which is what chance alone gives.
    residual_reference: float


def information(training: Rows, held_out: Rows) -> Information:
    if training.y.ndim == 1:
        outcomes = [_common_classes(training.y, held_out.y)]
    else:
        outcomes = [_bins(*columns) for columns in zip(training.y.T[:_MAX_COLUMNS], held_out.y.T)]
    found = [_of_classes(training._replace(y=known), held_out._replace(y=new)) for known, new in outcomes]
    return Information(*np.mean(found, axis=0).tolist())


def _bins(known: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    edges = np.unique(np.quantile(known, np.arange(1, _BINS) / _BINS))
    return _common_classes(np.searchsorted(edges, known), np.searchsorted(edges, new))


def _common_classes(known: np.ndarray, new: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Numbers the classes by their frequency. The last number also takes all rarer ones, and any unseen one."""
    classes, counts = np.unique(known, return_counts=True)
    common = classes[np.argsort(-counts, kind="stable")][:_MAX_CLASSES]

    def numbered(labels: np.ndarray) -> np.ndarray:
        matches = labels[:, None] == common
        return np.where(matches.any(1), matches.argmax(1), len(common) - 1)

    return numbered(known), numbered(new)


def _of_classes(training: Rows, held_out: Rows) -> Information:
    frequencies = np.bincount(training.y) / len(training.y)
    if len(frequencies) < 2:
        return Information(0.0, 0.0, 0.0)

    def log_probabilities(model: Any, known: Any, new: Any) -> np.ndarray:
        with warnings.catch_warnings(action="ignore"):  # a regression that stops short is only flatter
            predicted = model.fit(known, training.y).predict_proba(new)
        return np.log((1 - _SMOOTHING) * predicted + _SMOOTHING * frequencies)

    blind = [np.broadcast_to(np.log(frequencies), (len(held_out.y), len(frequencies)))]
    readers = (
        LogisticRegression(max_iter=30),
        KNeighborsClassifier(math.isqrt(len(training.y))),
        _forest(training.features),
    )
    from_features = [log_probabilities(model, training.features, held_out.features) for model in readers]
    from_x = log_probabilities(_forest(training.x), training.x, held_out.x)
    from_wrong_rows = np.random.default_rng(0).permutation(from_x)

    with_features = _pooled_loss([*blind, *from_features], held_out.y)

    def gain(more: np.ndarray) -> float:
        return max(with_features - _pooled_loss([*blind, *from_features, more], held_out.y), 0.0)

    return Information(_pooled_loss(blind, held_out.y) - with_features, gain(from_x), gain(from_wrong_rows))


def _forest(inputs: Any) -> ExtraTreesClassifier:
    split_columns = min(math.ceil(inputs.shape[1] / 3), _MAX_SPLIT_COLUMNS)
    return ExtraTreesClassifier(_TREES, min_samples_leaf=_LEAF_ROWS, max_features=split_columns, random_state=0)


def _pooled_loss(log_probabilities: list[np.ndarray], classes: np.ndarray) -> float:
    """The log loss of the best weighted sum of these logits. So few weights hardly overfit."""
    logits = np.stack(log_probabilities, axis=-1)
    rows = np.arange(len(classes))

    def loss_and_gradient(weights: np.ndarray) -> tuple[float, np.ndarray]:
        pooled = log_softmax(logits @ weights, axis=1)
        expected = np.einsum("rc,rcm->m", np.exp(pooled), logits) / len(rows)
        return -pooled[rows, classes].mean(), expected - logits[rows, classes].mean(0)

    start = np.full(len(log_probabilities), 1 / len(log_probabilities))
    return float(minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B").fun)
