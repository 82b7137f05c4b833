"""Counts what samples have copied from the training rows."""

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.holdout import COMMON, row_groups
from rgm_sdrl.columns.privacy.identifiers import spellings
from rgm_sdrl.columns.privacy.policy import Protection


def _is_copy(rows: np.ndarray, training: np.ndarray) -> np.ndarray:
    groups = row_groups(np.vstack([training, rows]) + 0.0)
    return np.isin(groups[len(training) :], groups[: len(training)])


def excess_copied_rows(samples: np.ndarray, training: np.ndarray, held_out: np.ndarray) -> float:
    """The share of samples that equal a training row, less that of held-out rows, which do so by chance."""
    return float(_is_copy(samples, training).mean() - _is_copy(held_out, training).mean())


def _has_a_lone_extreme(samples: np.ndarray, training: np.ndarray) -> np.ndarray:
    """For each cell."""
    found = np.zeros(samples.shape, bool)
    is_flag = ((training == 0) | (training == 1) | np.isnan(training)).all(0)
    for extremes in (np.fmin.reduce(training), np.fmax.reduce(training)):
        found |= (samples == extremes) & ((training == extremes).sum(0) == 1) & ~is_flag
    return found


def copied_values(samples: Data, training: Data, encoding: Encoding, protection: Protection) -> np.ndarray:
    """Marks the samples that have a real identifier, a rare text value or a lone extreme, as it was."""
    schema = encoding.schema
    is_private = protection.private_columns(schema.labels)
    numbers = (dense(encoding.numbers(rows)) for rows in (samples, training))
    found = np.any(_has_a_lone_extreme(*numbers)[:, is_private & ~schema.text], axis=1)
    if not isinstance(samples, pd.DataFrame) or not isinstance(training, pd.DataFrame):
        return found
    samples = samples.rename(columns=str)
    training = training.rename(columns=str)
    identifiers = training.columns[list(protection.identifier_kinds(training))]
    text = [str(name) for name, is_text in zip(schema.labels, is_private & schema.text) if is_text]
    for name in training.columns.intersection(samples.columns).intersection([*identifiers, *text]):
        counts = spellings(training[name]).value_counts().drop("", errors="ignore")
        private = counts.index if name in identifiers else counts.index[counts < COMMON]
        found |= spellings(samples[name]).isin(private).to_numpy(bool)
    return found
