"""Counts what samples have copied from the training rows."""

import warnings
from itertools import combinations

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data, dense
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.privacy.entities import is_fine
from rgm_sdrl.columns.privacy.identifiers import spellings
from rgm_sdrl.columns.privacy.people import people_counts
from rgm_sdrl.columns.privacy.policy import Protection
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.validation.copies import COMMON, row_codes


def _is_copy(rows: np.ndarray, training: np.ndarray) -> np.ndarray:
    groups = row_codes(np.vstack([training, rows]) + 0.0)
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


def _own_values(cells: np.ndarray, people: np.ndarray) -> np.ndarray:
    """Marks the cells whose value fewer than five people have, of whom one has it again and again."""
    codes = pd.factorize(cells)[0]
    holders = people_counts(codes, people)
    return np.append((holders < COMMON) & (holders < people_counts(codes, None)), False)[codes]


def _has_a_persons_numbers(samples: np.ndarray, training: np.ndarray, owners: list[np.ndarray | None]) -> np.ndarray:
    """Marks the samples with two of one person's own numbers or dates. One alone may be a coincidence."""
    is_own = {
        place: _own_values(training[:, place], people)
        for place, people in enumerate(owners)
        if people is not None and is_fine(training[:, place])
    }
    is_hit = {place: np.isin(samples[:, place], training[own, place]) for place, own in is_own.items()}
    found = np.zeros(len(samples), bool)
    for first, second in combinations(is_own, 2):
        rows = np.flatnonzero(is_hit[first] & is_hit[second] & ~found)
        if len(rows):
            real = training[is_own[first] & is_own[second]][:, [first, second]]
            found[rows] = _is_copy(samples[rows][:, [first, second]], real)
    return found


def _has_private_text(samples: pd.Series, training: pd.Series, people: np.ndarray | None, least: float) -> np.ndarray:
    """Marks the samples with a real value that fewer than `least` people have."""
    codes, values = pd.factorize(spellings(training))
    private = values[(people_counts(codes, people) < least) & (values != "")]
    return spellings(samples).isin(private).to_numpy(bool)


def copied_values(samples: Data, training: Data, encoding: Encoding, protection: Protection) -> np.ndarray:
    """Marks the samples that have a real identifier, a rare text value, a lone extreme, or a person's own numbers.

    The training rows are read anew, since the model may not have protected them.
    """
    if isinstance(training, pd.DataFrame) and encoding.names:
        training = training.loc[:, training.columns.map(str).isin(list(map(str, encoding.names)))]
    with warnings.catch_warnings(action="ignore"):  # the fit has given them
        schema, real, people = Schema.fit_with_people(training, "training", protection=protection)
        real, sampled = dense(real), dense(schema.numbers(samples, "samples"))
    is_private = protection.private_columns(schema.labels)
    found = np.any(_has_a_lone_extreme(sampled, real)[:, is_private & ~schema.text], axis=1)
    found |= _has_a_persons_numbers(sampled, real, people.of_each(is_private & ~schema.text))
    if not isinstance(samples, pd.DataFrame) or not isinstance(training, pd.DataFrame):
        return found
    samples = samples.rename(columns=str)
    for place in np.flatnonzero(is_private & schema.text).tolist():
        name = str(schema.label(place))
        least = np.inf if place in schema.identifiers else COMMON
        if name in samples:
            found |= _has_private_text(samples[name], training.iloc[:, place], people.of(place), least)
    return found
