"""The sampler's report: its samples beside a Gaussian copula's, judged on held-out rows."""

from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.quantiles import fit_quantile_transforms, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.flows.linear_start import covariance
from rgm_sdrl.metrics.samples import SAMPLES, detector_auc, nearer_to_training, trained_on
from rgm_sdrl.rows import subsample
from rgm_sdrl.sample.conditions import column_places

MOST_COLUMNS = 2000
_MOST_CLASSES = 50
_FEWEST_HELD_OUT = 6
_MOST_HELD_OUT = 10_000
#: In the field's words: a classifier two-sample test (C2ST), train on synthetic and test on real (TSTR), and the
#: share by distance to the closest record (DCR).
_ROWS = ["detector_auc", "trained_on_samples", "nearer_to_training"]


def copula_samples(rows: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Each column's own distribution, tied together by one correlation matrix."""
    rng = np.random.default_rng(0)
    columns = fit_quantile_transforms(rows, text)
    root = np.linalg.cholesky(covariance(normal_scores(columns, rows, rng)))
    scores = rng.standard_normal((SAMPLES, len(root))) @ root.T / np.linalg.norm(root, axis=1)
    return np.column_stack([column.cells(values) for column, values in zip(columns, scores.T)])


def _trained_on_samples(samples: np.ndarray, real: np.ndarray, text: np.ndarray, target: int) -> float:
    """NaN where the target cannot be predicted."""
    distinct = len(np.unique(real[:, target]))
    classes = bool(text[target]) or distinct == 2
    if len(text) == 1 or distinct == 1 or (classes and distinct > _MOST_CLASSES):
        return np.nan
    return trained_on(samples, real, text, target, classes)


def report(
    encoding: Encoding, samples: np.ndarray, held_out: Matrix, training: Matrix | None, target: Any
) -> pd.DataFrame:
    """Without the `training` rows there is no copula, and no check for copies."""
    real = dense(held_out[subsample(held_out.shape[0], _MOST_HELD_OUT)]).astype(float)
    if len(real) < _FEWEST_HELD_OUT:
        raise InputError(f"a report needs at least {_FEWEST_HELD_OUT} held-out rows, not {len(real)}")
    (place,) = [encoding.width - 1] if target is None else column_places(encoding, [target], "the target")
    text = encoding.schema.text

    found = pd.DataFrame(np.nan, _ROWS, ["sampler", "copula"])
    judged = {"sampler": samples}
    if training is not None:
        training = dense(training).astype(float)
        judged["copula"] = copula_samples(training, text)
    for name, rows in judged.items():
        found.at["detector_auc", name] = detector_auc(rows, real[:SAMPLES], text)
        found.at["trained_on_samples", name] = _trained_on_samples(rows, real, text, place)
        if training is not None:
            encoded = (encoding.rows(part)[:] for part in (rows, training, real))
            found.at["nearer_to_training", name] = nearer_to_training(*encoded)
    return found
