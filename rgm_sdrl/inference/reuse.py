"""Whether stored simulations come from the simulator and the prior at hand. Some are run again to find out."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from rgm_sdrl import rounding
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.draws import Draw, departure
from rgm_sdrl.inference.noise import copies_agree, is_noisy
from rgm_sdrl.inference.simulator import Simulator
from rgm_sdrl.inference.store import Batch, Store
from rgm_sdrl.inference.values import Values, concatenated
from rgm_sdrl.rows import subsample

_REPLAYED_BATCHES = 8
#: Of three runs of one simulator, each is the odd one out a third of the time. So many of so many is 1 in 40,000.
_ODD_ROWS = 16
_COMPARED_ROWS = 20


def _are_same(stored: np.ndarray, again: np.ndarray) -> bool:
    if stored.shape != again.shape:
        return False
    spread = np.ma.masked_invalid(stored).std(0)
    return bool(np.isclose(again, stored, 1e-9, rounding.COARSE * np.ma.filled(spread, 0), equal_nan=True).all())


def is_of_prior(batches: list[Batch], draw: Draw) -> bool:
    if len({batch.theta.shape[1] for batch in batches} | {draw(1, 0).shape[1]}) > 1:
        return False
    theta = np.concatenate([batch.theta for batch in batches])
    seeded = [(batch.theta, batch.seed) for batch in batches if batch.seed is not None]
    if seeded and np.array_equal(draw(2, 0), draw(2, 0)):
        stored = np.concatenate([rows for rows, _ in seeded])
        if not _are_same(stored, np.concatenate([draw(len(rows), seed) for rows, seed in seeded])):
            return False
    return departure(theta, draw) is None


def _replays(batches: list[Batch], simulator: Simulator, n_jobs: int | None) -> bool:
    """Whether the first call of some batches gives again what it gave."""
    if any(batch.at_once for batch in batches) and not simulator.takes_batches:
        return False
    chosen = [batches[place] for place in subsample(len(batches), _REPLAYED_BATCHES)]
    firsts = [slice(None if batch.at_once else 1) for batch in chosen]
    stored = [Values(batch.x.array[rows], batch.x.names) for batch, rows in zip(chosen, firsts)]
    again = joblib.Parallel(n_jobs)(
        joblib.delayed(replace(simulator, at_once=batch.at_once))(batch.theta[rows], batch.seed)
        for batch, rows in zip(chosen, firsts)
    )
    try:
        both = concatenated([*stored, *again]).array
    except InputError:  # they differ in shape or in names
        return False
    return _are_same(*np.split(both, 2))


def _resembles(batches: list[Batch], simulator: Simulator) -> bool:
    """Without seeds: a stored x must not keep lying farther from two new runs than they do from each other."""
    theta = np.concatenate([batch.theta for batch in batches])
    x = concatenated([batch.x for batch in batches])
    spread = np.ma.filled(np.ma.masked_invalid(x.array).std(0), 0)
    usual = 0
    rows = subsample(len(theta), _COMPARED_ROWS)[:, None]
    for row, seeds in zip(rows, np.arange(2 * len(rows)).reshape(-1, 2).tolist()):
        runs = [Values(x.array[row], x.names), *(simulator(theta[row], seed) for seed in seeds)]
        try:
            stored, first, second = concatenated(runs).array / np.where(spread > 0, spread, 1)
        except InputError:  # they differ in shape or in names
            return False
        from_stored = min(np.linalg.norm(stored - first), np.linalg.norm(stored - second))
        usual += not from_stored > np.linalg.norm(first - second) + rounding.COARSE
        if usual > _COMPARED_ROWS - _ODD_ROWS:
            return True
    return len(theta) < _COMPARED_ROWS and usual > 0  # so few are refused only if all are odd


def _is_same_code(first: Callable[..., Any], second: Callable[..., Any]) -> bool:
    """A bound method or a `partial` is a new object each time."""
    return bool(getattr(first, "func", first) == getattr(second, "func", second))


def objection(store: Store, simulator: Simulator, probe: np.ndarray, n_jobs: int | None) -> str | None:
    """Why the store's simulations are not this simulator's, if they are not. `probe` has rows from the prior."""
    seeded = [batch for batch in store.batches if batch.seed is not None]
    unchecked = [batch for batch in store.batches if batch.seed is None]
    # Release 0.3.0 gave whole batches to any function that could take them.
    were_batches = any(len(batch.theta) > 1 for batch in unchecked)
    if were_batches and is_noisy(simulator, probe) and copies_agree(simulator, probe):
        return "share their noise, since an earlier release ran them as batches"
    if seeded and not _replays(seeded, simulator, n_jobs):
        is_other_code = store.function is not None and not _is_same_code(store.function, simulator.function)
        if is_other_code or simulator.is_repeatable(probe):
            return "come from another simulator"
        unchecked += seeded
    if unchecked and not _resembles(unchecked, simulator):
        return "come from another simulator"
    if unchecked:
        message = "no seed repeats the stored simulations, so a small change to the simulator would go unnoticed"
        warnings.warn(message, stacklevel=7)
    return None
