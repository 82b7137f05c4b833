"""Scores of predictions, and the two yardsticks: boosted trees and the trivial guess."""

from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score

_LEAST_PROBABILITY = 1e-15


def class_scores(probabilities: np.ndarray, codes: np.ndarray) -> dict[str, float]:
    """Of two classes, the rarer counts as positive. Of more, AUC and average precision are means over the classes."""
    scores = {"accuracy": float(np.mean(probabilities.argmax(1) == codes))}
    seen = codes >= 0
    if seen.any():
        scores["log_loss"] = float(-np.log(probabilities[seen, codes[seen]].clip(_LEAST_PROBABILITY)).mean())
    counts = np.bincount(codes[seen])
    present = np.flatnonzero(counts)
    judged = present[[counts[present].argmin()]] if len(present) == 2 else present[: 100 * (len(present) > 1)]
    for name, score in (("auc", roc_auc_score), ("average_precision", average_precision_score)) if len(judged) else ():
        scores[name] = float(np.mean([score(codes == code, probabilities[:, code]) for code in judged]))
    return scores


def prediction_scores(expected: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """`y` is the numbers of the classes, or a matrix of values."""
    return class_scores(expected, y) if y.ndim == 1 else {"r2": float(r2_score(y, expected))}


def quantile_losses(quantiles: np.ndarray, y: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """The mean pinball loss of `quantiles [rows, columns, levels]`, for each cell of `y [rows, columns]`.

    It is taken on the scale of each column's normal scores, so that no few rows decide.
    """
    losses = []
    for values, forecasts in zip(y.T, quantiles.swapaxes(0, 1)):
        scores = ndtri(rankdata(values) / (len(values) + 1))
        misses = scores[:, None] - np.interp(forecasts, np.sort(values), np.sort(scores))
        losses.append(np.maximum(levels * misses, (levels - 1) * misses).mean(1))
    return np.column_stack(losses)


def trivial_guess(y: np.ndarray, rows: int, classes: int) -> np.ndarray:
    return np.tile(np.bincount(y, minlength=classes) / len(y) if classes else y.mean(0), (rows, 1))


def boosted_trees(x: np.ndarray, y: np.ndarray, new: np.ndarray, classes: int, text: np.ndarray) -> np.ndarray:
    """scikit-learn's, at their defaults. The `text` columns hold the numbers of levels."""
    usable = ~np.isnan(x).all(0)
    x = x[:, usable]
    new = new[:, usable]
    text = text[usable]
    options: dict[str, Any] = {"categorical_features": text & (np.nan_to_num(x).max(0) < 255), "random_state": 0}
    if not classes:
        return np.column_stack([HistGradientBoostingRegressor(**options).fit(x, values).predict(new) for values in y.T])
    options["early_stopping"] = "auto" if np.unique(y, return_counts=True)[1].min() > 1 else False
    model = HistGradientBoostingClassifier(**options).fit(x, y)
    probabilities = np.zeros((len(new), classes))
    probabilities[:, model.classes_] = model.predict_proba(new)[:, : len(model.classes_)]
    return probabilities
