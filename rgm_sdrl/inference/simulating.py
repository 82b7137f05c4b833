"""Runs the simulations that a store lacks, in parallel if asked, and keeps each batch as it finishes."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import joblib
import numpy as np

from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.inference.draws import Draw
from rgm_sdrl.inference.noise import check_noise
from rgm_sdrl.inference.probing import probed
from rgm_sdrl.inference.reuse import is_of_prior, objection
from rgm_sdrl.inference.simulator import Simulator
from rgm_sdrl.inference.store import Batch, Store
from rgm_sdrl.inference.values import Values, concatenated
from rgm_sdrl.progress import tracked
from rgm_sdrl.training.seeds import Seeds

#: The simulations are run in about this many batches, so an interruption loses about one in this many for each worker.
_BATCHES = 100
#: Each check of the simulator tries it on at most this many rows, and mostly on one or two.
PROBED_ROWS = 20


def _run(simulator: Simulator, theta: np.ndarray, number: int, seed: int) -> Batch:
    return Batch(theta, simulator(theta, seed), number, seed, simulator.at_once)


class Runner:
    """For `total` simulations, in one round or in several. `probe` has rows of theta to try the function on."""

    def __init__(
        self, function: Callable[..., Any], probe: np.ndarray, total: int, vectorized: bool | None, n_jobs: int | None
    ) -> None:
        check_choice("vectorized", vectorized, (None, True, False))
        if not callable(function):
            raise InputError(f"the simulator must be a function of theta, not {function!r}")
        self.simulator = probed(function, probe, vectorized)
        self.probe = probe
        self.batch_size = total // _BATCHES + 1
        self.n_jobs = n_jobs
        self._has_checked_noise = False

    def from_prior(self, store: Store, count: int, draw: Draw, seeds: Seeds) -> None:
        """Until the store has `count` simulations of this function and prior."""
        self._review(store, draw)
        self._fill(store, count, lambda _, size, seed: draw(size, seed), seeds)

    def at(self, store: Store, theta: np.ndarray, seeds: Seeds) -> tuple[np.ndarray, Values]:
        """A simulation for each row of theta. Those that the store has already take the place of some."""

        def rows(number: int, size: int, _: int) -> np.ndarray:
            return theta.take(number * self.batch_size + np.arange(size), axis=0, mode="wrap")

        self._review(store, None)
        self._fill(store, len(theta), rows, seeds)
        return store.first(len(theta))

    def _review(self, store: Store, draw: Draw | None) -> None:
        if all(batch.has_all_failed for batch in store.batches):
            store.clear()
        elif reason := self._objection(store, draw):
            if store.folder is not None:
                raise InputError(f"the simulations in {store.folder} {reason}; choose another folder")
            store.clear()
        store.function = self.simulator.function

    def _objection(self, store: Store, draw: Draw | None) -> str | None:
        if draw is not None and not is_of_prior(store.batches, draw):
            return "come from another prior"
        return objection(store, self.simulator, self.probe, self.n_jobs)

    def _missing(self, store: Store, count: int, seeds: Seeds) -> Iterator[tuple[int, int, int]]:
        """The number, size and seed of each batch to run. A run that goes on gives what an uninterrupted one does."""
        lacking = count - len(store)
        taken = set()
        for number in itertools.count():
            if lacking <= 0:
                return
            seed = seeds[f"batch {number}"]
            if not store.has(seed) and seed not in taken:
                size = min(self.batch_size, lacking)
                lacking -= size
                taken.add(seed)
                yield number, size, seed

    def _fill(self, store: Store, count: int, theta_of: Callable[[int, int, int], np.ndarray], seeds: Seeds) -> None:
        missing = list(self._missing(store, count, seeds))
        if missing and not self._has_checked_noise:
            is_shared = store.folder is not None or joblib.effective_n_jobs(self.n_jobs) > 1
            check_noise(self.simulator, self.probe, is_shared)
            self._has_checked_noise = True
        jobs = (
            joblib.delayed(_run)(self.simulator, theta_of(number, size, seed), number, seed)
            for number, size, seed in missing
        )
        finished = joblib.Parallel(self.n_jobs, return_as="generator_unordered")(jobs)
        pattern: list[Values] = []
        for batch in tracked(finished, "simulating", total=len(missing)):
            # This refuses an x of another shape, or with other names, before the rest have run.
            joined = concatenated([*pattern, batch.x])
            pattern = [Values(joined.array[:1], joined.names)]
            store.add(batch)
