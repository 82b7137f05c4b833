"""The sampler's report: its samples beside a Gaussian copula's, judged on held-out rows."""

from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Matrix, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.intervals import fit_intervals, normal_scores
from rgm_sdrl.errors import InputError
from rgm_sdrl.metrics.samples import SAMPLES, detector_auc, nearer_to_training, trained_on
from rgm_sdrl.rgm.flow_fitting import correlation
from rgm_sdrl.rows import subsample

MOST_COLUMNS, _MOST_CLASSES = 2000, 50


def copula_samples(encoding: Encoding, rows: np.ndarray) -> np.ndarray:
    """Each column's own distribution, tied together by one correlation matrix."""
    columns, rng = fit_intervals(encoding.schema, rows), np.random.default_rng(0)
    root = np.linalg.cholesky(correlation(normal_scores(columns, rows, rng)))
    scores = rng.standard_normal((SAMPLES, len(root))) @ root.T / np.linalg.norm(root, axis=1)
    return np.column_stack([column.cells(values) for column, values in zip(columns, scores.T)])


def report(
    encoding: Encoding, samples: np.ndarray, held_out: Matrix, training: Matrix | None, target: Any
) -> pd.DataFrame:
    schema, real = encoding.schema, dense(held_out[subsample(held_out.shape[0], 10_000)]).astype(float)
    if len(real) < 6:
        raise InputError(f"a report needs at least 6 held-out rows, not {len(real)}")
    names = [str(schema.label(index)) for index in range(schema.width)]
    if target is not None and str(target) not in names:
        raise InputError(f"the target {target!r} is not among the columns, which are {', '.join(names[:15])}")
    index = schema.width - 1 if target is None else names.index(str(target))
    distinct = len(np.unique(real[:, index]))
    classes = bool(schema.text[index]) or distinct == 2
    predictable = schema.width > 1 and distinct > 1 and not (classes and distinct > _MOST_CLASSES)
    known = None if training is None else dense(training).astype(float)
    found = {}
    for name, rows in {
        "sampler": samples,
        "copula": None if known is None else copula_samples(encoding, known),
    }.items():
        found[name] = [np.nan] * 3
        if rows is not None:
            found[name][0] = detector_auc(rows, real[:SAMPLES], schema.text)
            found[name][1] = trained_on(rows, real, schema.text, index, classes) if predictable else np.nan
        if rows is not None and known is not None:
            found[name][2] = nearer_to_training(*(encoding.rows(part)[:] for part in (rows, known, real)))
    return pd.DataFrame(found, ["detector_auc", "trained_on_samples", "nearer_to_training"])
