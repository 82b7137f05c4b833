"""Fills a table's missing cells with what the flow expects there, given each row's other cells."""

import numpy as np
import pandas as pd
from scipy.special import ndtri, softmax

from rgm_sdrl.columns.arrays import Data, unmasked
from rgm_sdrl.columns.codecs import Text
from rgm_sdrl.columns.names import places_by_name
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import blocks
from rgm_sdrl.sample.cell_writing import with_cells
from rgm_sdrl.sample.constraints import MISSING, Limits
from rgm_sdrl.sample.proposals import Proposer
from rgm_sdrl.sample.rules.kinds import Exclusion, Lookup, Rule

#: The draws for each row; and for a row whose draws were worth fewer than `_ENOUGH_DRAWS`, those of a second try.
_DRAWS = (48, 384)
_ENOUGH_DRAWS = 4
#: What a broken rule takes from a draw's log weight. A row may leave no way to keep them all.
_LOG_WEIGHT_A_FAULT = -50
_DRAWS_AT_ONCE = 32_768


def _latin_hypercube(draws: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """Gaussian points that cover each coordinate evenly, and so average better than random ones."""
    return rng.permuted(np.tile(ndtri((np.arange(draws) + 0.5) / draws), (width, 1)), axis=1).T


def _likeliest(levels: np.ndarray, weights: np.ndarray, avoided: int | None) -> np.ndarray:
    """For each row of `[rows, draws]`, the level with most weight."""
    levels = np.nan_to_num(levels).astype(int)
    totals = np.zeros((len(levels), levels.max() + 1))
    np.add.at(totals, (np.arange(len(levels))[:, None], levels), np.where(levels == avoided, 1e-9, 1) * weights)
    return totals.argmax(1)


def _weighted_draws(
    proposer: Proposer, given: Limits, gaussian: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """`[rows, draws, columns]`, and weights that sum to one for each row. `gaussian` has each row's points in turn."""
    shape = len(given), len(gaussian) // len(given)
    drawn = proposer(gaussian, given[np.arange(len(given)).repeat(shape[1])], rng)
    weights = softmax((drawn.log_weights + _LOG_WEIGHT_A_FAULT * drawn.faults).reshape(shape), axis=1)
    return drawn.table.reshape(*shape, -1), weights


def _random_rows(
    proposer: Proposer, given: Limits, draws: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """As `_estimates`, but each row is one of its draws, chosen by weight."""
    gaussian = rng.standard_normal((len(given) * draws, proposer.flow.width))
    tables, weights = _weighted_draws(proposer, given, gaussian, rng)
    chosen = rng.multinomial(1, weights).argmax(1)
    return tables[np.arange(len(given)), chosen], 1 / (weights**2).sum(1)


def _estimates(
    proposer: Proposer, given: Limits, pools: dict[int, int | None], draws: int
) -> tuple[np.ndarray, np.ndarray]:
    """The filled rows, and the effective number of draws behind each."""
    rng = np.random.default_rng(0)
    rows = np.arange(len(given))
    gaussian = np.tile(_latin_hypercube(draws, proposer.flow.width, rng), (len(rows), 1))
    tables, weights = _weighted_draws(proposer, given, gaussian, rng)

    filled = given.exact_values
    distances = -np.log(weights + 1e-300) / draws
    for place in np.flatnonzero(~given.is_exact.all(0)).tolist():
        cells = tables[:, :, place]
        if place in pools:
            estimates = _likeliest(cells, weights, pools[place])
            distances += cells != estimates[:, None]
        else:
            means = (weights * cells).sum(1)
            squares = (cells - means[:, None]) ** 2
            distances += np.nan_to_num(squares / ((weights * squares).sum(1, keepdims=True) + 1e-100))
            estimates = proposer.parts.snapped(place, means)
        filled[:, place] = np.where(given.is_exact[:, place], filled[:, place], estimates)

    # Means and modes may not fit together. A draw does, so the likely one that is nearest to them takes over.
    nearest = tables[rows, np.where(weights > 0.01 * weights.max(1, keepdims=True), distances, np.inf).argmin(1)]
    for rule in proposer.rules:
        clashes = rule.broken(filled) & ~rule.broken(nearest)
        filled[clashes] = nearest[clashes]
    return filled, 1 / (weights**2).sum(1)


def _must_be_missing(rules: list[Rule], table: np.ndarray) -> np.ndarray:
    """The cells that the row's values leave no room for, as the year of divorce of someone who never married."""
    must = np.zeros(table.shape, bool)
    for rule in rules:
        for place in rule.columns if isinstance(rule, Exclusion | Lookup) else ():
            limits = rule.limits(place, table)
            others = [other for other in rule.columns if other != place]
            if limits is not None:
                must[:, place] |= limits.missing & ~np.isnan(table[:, others]).any(1)
    return must


def imputed(
    proposer: Proposer, table: np.ndarray, pools: dict[int, int | None], skipped: list[int], seed: int | None
) -> np.ndarray:
    """`pools` has the text columns, each with its pooled level if it has one. The `skipped` columns keep their gaps.

    With a `seed`, gaps get random draws in place of estimates.
    """
    rng = np.random.default_rng(seed)
    is_gap = np.isnan(table)
    is_gap[:, skipped] = False
    is_gap &= ~_must_be_missing(proposer.rules, table)
    known = np.where(np.isnan(table) & ~is_gap, MISSING, table)
    for place in pools:
        known[known[:, place] == -1, place] = np.nan  # a new level says nothing
    given = Limits.exactly(known)
    given.present |= is_gap

    filled = table.copy()
    waiting = np.flatnonzero(is_gap.any(1))
    for draws in _DRAWS:
        effective = np.zeros(len(waiting))
        for block in tracked(blocks(len(waiting), _DRAWS_AT_ONCE // draws), "imputing"):
            rows = waiting[block]
            if seed is None:
                filled[rows], effective[block] = _estimates(proposer, given[rows], pools, draws)
            else:
                filled[rows], effective[block] = _random_rows(proposer, given[rows], draws, rng)
        waiting = waiting[effective < _ENOUGH_DRAWS]
    return np.where(is_gap, filled, table)


def text_pools(schema: Schema) -> dict[int, int | None]:
    return {
        place: codec.pool if isinstance(codec, Text) else None
        for place, codec in enumerate(schema.codecs or ())
        if codec.kind == "text"
    }


def with_gaps_filled(data: Data, schema: Schema, numbers: np.ndarray, filled: np.ndarray) -> Data:
    """A copy of the user's `data`, whose cells were read as `numbers`. Only the filled cells change."""
    is_new = np.isnan(numbers) & ~np.isnan(filled)
    if not isinstance(data, pd.DataFrame):
        array = np.array(unmasked(data))
        array[is_new] = filled[is_new]
        return array
    frame = data.copy()
    by_name = {str(name): place for place, name in enumerate(frame.columns)}
    by_position = places_by_name(frame, None, schema.width, "X")
    for place in np.flatnonzero(is_new.any(0)).tolist():
        rows = np.flatnonzero(is_new[:, place])
        cells = schema.codecs[place].decode(filled[rows, place]) if schema.codecs else filled[rows, place]
        own = by_name.get(str(schema.label(place)), place) if schema.names or by_position is not None else place
        frame.isetitem(own, with_cells(frame.iloc[:, own], rows, cells))
    return frame
