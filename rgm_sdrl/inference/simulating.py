"""Runs the simulations that a store lacks, in parallel if asked, and keeps each batch as it finishes."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import joblib
import numpy as np

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.draws import Draw
from rgm_sdrl.inference.noise import check_noise
from rgm_sdrl.inference.probing import probed
from rgm_sdrl.inference.reuse import objection
from rgm_sdrl.inference.simulator import Simulator
from rgm_sdrl.inference.store import Batch, Store
from rgm_sdrl.inference.values import Values, concatenated
from rgm_sdrl.progress import tracked
from rgm_sdrl.training.seeds import Seeds

#: The simulations are run in about this many batches, so an interruption loses about one in this many for each worker.
_BATCHES = 100
#: Each check of the simulator tries it on at most this many rows, and mostly on one or two.
_PROBED_ROWS = 20


def _missing(store: Store, count: int, seeds: Seeds) -> Iterator[tuple[int, int, int]]:
    """The number, seed and size of each batch to run. A run that goes on gives what an uninterrupted one does."""
    lacking = count - len(store)
    taken = set()
    for number in itertools.count():
        if lacking <= 0:
            return
        seed = seeds[f"batch {number}"]
        if not store.has(seed) and seed not in taken:
            size = min(count // _BATCHES + 1, lacking)
            lacking -= size
            taken.add(seed)
            yield number, seed, size


def _run(simulator: Simulator, theta: np.ndarray, number: int, seed: int) -> Batch:
    return Batch(theta, simulator(theta, seed), number, seed, simulator.at_once)


def simulate(
    function: Callable[..., Any],
    store: Store,
    count: int,
    draw: Draw,
    vectorized: bool | None,
    n_jobs: int | None,
    seeds: Seeds,
) -> tuple[np.ndarray, Values]:
    """Until the store has `count` simulations of this function and prior."""
    probe = draw(_PROBED_ROWS, seeds["probe"])
    simulator = probed(function, probe, vectorized)
    if all(batch.has_all_failed for batch in store.batches):
        store.clear()
    elif reason := objection(store, simulator, draw, probe, n_jobs):
        if store.folder is not None:
            raise InputError(f"the simulations in {store.folder} {reason}; choose another folder")
        store.clear()
    store.function = function

    if missing := list(_missing(store, count, seeds)):
        check_noise(simulator, probe, store.folder is not None or joblib.effective_n_jobs(n_jobs) > 1)
        jobs = (joblib.delayed(_run)(simulator, draw(size, seed), number, seed) for number, seed, size in missing)
        finished = joblib.Parallel(n_jobs, return_as="generator_unordered")(jobs)
        pattern: list[Values] = []
        for batch in tracked(finished, "simulating", total=len(missing)):
            # This refuses an x of another shape, or with other names, before the rest have run.
            joined = concatenated([*pattern, batch.x])
            pattern = [Values(joined.array[:1], joined.names)]
            store.add(batch)
    return store.first(count)
