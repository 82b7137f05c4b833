"""How well samples pass for real rows. Rows are one number a cell, and `text` marks the columns of levels."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from rgm_sdrl.metrics.prediction import boosted_trees, prediction_scores
from rgm_sdrl.validation.splits import folds

#: The number of samples that are judged.
SAMPLES = 3000
_FOLDS = 3


def detector_auc(
    samples: np.ndarray, real: np.ndarray, text: np.ndarray, people: Sequence[np.ndarray | None] = (None, None)
) -> float:
    """Of boosted trees that tell samples from real rows, over three folds. 0.5 is ideal.

    `people` has those of the samples and of the real rows. Trees that had seen a person would know their other rows.
    """
    rows = np.vstack([samples, real])
    is_real = np.repeat([0, 1], [len(samples), len(real)])
    groups = [
        own if own is not None and len(np.unique(own)) >= _FOLDS else np.arange(len(side))
        for own, side in zip(people, (samples, real))
    ]
    splits = folds(np.arange(len(rows)), _FOLDS, 0, groups=2 * np.concatenate(groups) + is_real, classes=is_real)
    aucs = [
        roc_auc_score(is_real[new], boosted_trees(rows[known], is_real[known], rows[new], 2, text)[:, 1])
        for known, new in splits
    ]
    return float(np.mean(aucs))


def trained_on(samples: np.ndarray, real: np.ndarray, text: np.ndarray, target: int, classes: bool) -> float:
    """The score on real rows of boosted trees trained on samples: R², the AUC of two classes, or the accuracy."""
    samples, real = (rows[~np.isnan(rows[:, target])] for rows in (samples, real))
    y = samples[:, [target]]
    y_real = real[:, [target]]
    others = np.arange(len(text)) != target
    count = 0
    if classes:
        levels, codes = np.unique(np.r_[y[:, 0], y_real[:, 0]], return_inverse=True)
        y, y_real, count = codes[: len(y)], codes[len(y) :], len(levels)
    scores = prediction_scores(boosted_trees(samples[:, others], y, real[:, others], count, text[others]), y_real)
    return scores.get("r2" if not count else "auc" if count == 2 else "accuracy", np.nan)


def nearer_to_training(samples: np.ndarray, training: np.ndarray, held_out: np.ndarray) -> float:
    """The share of encoded samples that lie nearer to training rows than to as many held-out ones. Copies give 1."""
    count = min(len(training), len(held_out))
    parts = [held_out, *(training[start : start + count] for start in range(0, len(training) - count + 1, count))]
    others, *ours = (NearestNeighbors(n_neighbors=1).fit(rows[:count]).kneighbors(samples)[0] for rows in parts[:4])
    return float(np.mean(np.where(np.isclose(ours, others, atol=1e-6), 0.5, np.less(ours, others))))
