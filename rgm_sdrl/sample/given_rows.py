"""Draws a row for each condition: by rejection where the flow takes its columns first, and else by weight."""

import warnings

import numpy as np
import pandas as pd

from rgm_sdrl.columns.quantiles import QuantileTransform
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError
from rgm_sdrl.sample import resampling
from rgm_sdrl.sample.cell_writing import with_cells
from rgm_sdrl.sample.conditions import Given, check_against
from rgm_sdrl.sample.proposals import Proposer


def _fixes_first_columns(proposer: Proposer, given: Given) -> bool:
    is_limited = given.conditions.is_limited
    if given.choices or not np.array_equal(is_limited, given.conditions.is_exact):
        return False
    fixed = {part for place in np.flatnonzero(is_limited[0]) for part in proposer.parts.of_column(int(place))}
    return fixed == set(proposer.network.order[: len(fixed)].tolist())


def _warn_if_unseen(proposer: Proposer, given: Given, probability: float) -> None:
    """Of one condition. An exact number has a density, and no share of the rows."""
    columns = proposer.flow.columns
    counted = [column for column in columns if isinstance(column, QuantileTransform)]
    exact = [*np.flatnonzero(given.conditions.is_exact[0]).tolist(), *given.choices]
    has_share = all(columns[place].levels and place not in proposer.parts.formulas for place in exact)
    if counted and has_share and probability * counted[0].counts.sum() < 1:
        message = "the given condition is so rare that training has hardly a row of it; these samples are a guess"
        warnings.warn(message, stacklevel=5)


def _check_choices(proposer: Proposer, given: Given, schema: Schema) -> None:
    """A number that training hardly has would be chosen by the gap to its neighbours, which is noise."""
    for place, values in given.choices.items():
        column = proposer.flow.columns[place]
        is_plain = place not in proposer.parts.formulas and place not in proposer.parts.calendars
        if not is_plain or not isinstance(column, QuantileTransform) or column.levels:
            continue
        if not np.isin(values[np.isfinite(values)], column.values[column.counts > 1]).all():
            raise InputError(
                f"the list in given has a value of {schema.label(place)!r} that training has hardly "
                "seen; write a range as a tuple (low, high), or ask for that value alone"
            )


def rows_given(proposer: Proposer, given: Given, schema: Schema, rng: np.random.Generator) -> np.ndarray:
    check_against(proposer.rules, given)
    _check_choices(proposer, given, schema)
    if _fixes_first_columns(proposer, given):
        return resampling.by_rejection(proposer, given.conditions, given.which, rng)
    rows, probabilities = resampling.by_weight(proposer, given.conditions, given.which, rng)
    if len(probabilities) == 1:
        _warn_if_unseen(proposer, given, probabilities[0])
    return rows


def with_pooled_values(table: pd.DataFrame, given: Given, samples: np.ndarray) -> pd.DataFrame:
    """Puts back the given values that the model knows only as rare ones. Each row belongs to one of the `samples`."""
    for place, (pooled_samples, values) in given.pooled.items():
        rows = np.flatnonzero(np.isin(samples, pooled_samples))
        cells = values[np.searchsorted(pooled_samples, samples[rows])]
        table.isetitem(place, with_cells(table.iloc[:, place], rows, cells))
    return table
