"""Runs a user's simulator in batches, in parallel if asked, and keeps each batch as it finishes."""

import inspect
import io
import pickle
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch

from rgm_sdrl import storage
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.files.writing import write_arrays
from rgm_sdrl.host import to_host
from rgm_sdrl.inference.fitting import Simulations
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import blocks
from rgm_sdrl.training.seeds import Seeds

#: The simulations are run in about this many batches, so an interruption loses about one in this many for each worker.
_BATCHES = 100
_FILES = "simulations-*.npz"


@contextmanager
def _global_seeds(seed: int) -> Iterator[None]:
    """For a simulator that draws from the generators of Python, NumPy or torch. The caller's are put back."""
    of_numpy = np.random.get_state()
    of_python = random.getstate()
    np.random.seed(seed)
    random.seed(seed)
    try:
        with seeded(seed):
            yield
    finally:
        np.random.set_state(of_numpy)
        random.setstate(of_python)


@dataclass(frozen=True)
class Simulator:
    """A user's function, and how it wants to be called."""

    function: Callable[..., Any]
    takes_batches: bool
    takes_tensors: bool

    def __call__(self, theta: np.ndarray, seed: int) -> Simulations:
        has_rng = "rng" in inspect.signature(self.function).parameters
        options = {"rng": np.random.default_rng(seed)} if has_rng else {}
        given = torch.tensor(theta, dtype=torch.get_default_dtype()) if self.takes_tensors else theta.copy()
        with _global_seeds(seed):
            if self.takes_batches:
                x = np.asarray(to_host(self.function(given, **options)), float)
            else:
                x = _stacked([to_host(self.function(row, **options)) for row in given])
        if x.shape[:1] != (len(theta),):
            raise InputError(
                f"the simulator gave the shape {x.shape} for {len(theta)} rows of theta; give one x for each"
            )
        return Simulations(theta, x)


def _stacked(outputs: list[Any]) -> np.ndarray:
    """A lone NaN or None stands for a simulation that failed."""
    arrays = [np.asarray(output, float) for output in outputs]
    shapes = {array.shape for array in arrays if array.ndim or np.isfinite(array)}
    if len(shapes) > 1:
        raise InputError(f"the simulator gave outputs of the shapes {sorted(shapes)[:3]}; pad or summarize them to one")
    return np.stack([np.broadcast_to(array, next(iter(shapes), ())) for array in arrays])


def _probed(function: Callable[..., Any], theta: np.ndarray, vectorized: bool | None) -> Simulator:
    """The first way of calling it that works. A function of one row could give as many values as one batch has rows."""
    errors = []
    for takes_batches in (True, False) if vectorized is None else (vectorized,):
        for takes_tensors in (False, True):
            simulator = Simulator(function, takes_batches, takes_tensors)
            try:
                for rows in (1, 2) if takes_batches else (1,):
                    simulator(theta[:rows], 0)
            except Exception as error:
                errors.append(error)
            else:
                return simulator
    shown = "; ".join(dict.fromkeys(f"{type(error).__name__}: {error}"[:150] for error in errors[::2]))
    raise InputError(f"the simulator failed on parameters from the prior ({shown}); correct it") from errors[0]


def _check_for_own_generator(simulator: Simulator, theta: np.ndarray) -> None:
    """Each worker gets a copy of a generator that the simulator holds, and all would draw the same noise."""
    pickled = pickle.dumps(joblib.wrap_non_picklable_objects(simulator.function, keep_wrapper=False))
    first, second = (replace(simulator, function=pickle.loads(pickled)) for _ in range(2))
    in_first = first(theta, seed=1).x
    repeats_across_copies = np.array_equal(in_first, second(theta, seed=2).x, equal_nan=True)
    is_random = not np.array_equal(in_first, first(theta, seed=1).x, equal_nan=True)
    if repeats_across_copies and is_random:
        raise InputError(
            "in parallel, each batch would repeat the noise of the simulator's own generator; give it an argument rng"
        )


@dataclass
class Store:
    """The batches that have finished: in memory, and in a `folder` if there is one."""

    function: Callable[..., Any]
    folder: Path | None
    batches: list[Simulations] = field(default_factory=list)
    #: Whether a fit to them has finished.
    is_used: bool = False

    def __post_init__(self) -> None:
        for file in sorted(self.folder.glob(_FILES)) if self.folder else ():
            arrays = load_arrays(file)
            self.batches.append(Simulations(arrays["theta"], arrays["x"]))

    def __len__(self) -> int:
        return sum(len(batch.theta) for batch in self.batches)

    def add(self, batch: Simulations) -> None:
        if self.folder is not None:
            content = io.BytesIO()
            write_arrays(content, batch._asdict())
            storage.write_bytes(self.folder / _FILES.replace("*", f"{len(self):09}"), content.getvalue())
        self.batches.append(batch)

    def first(self, count: int) -> Simulations:
        theta = np.concatenate([batch.theta for batch in self.batches])
        return Simulations(theta[:count], _stacked([row for batch in self.batches for row in batch.x][:count]))


def simulate(
    store: Store,
    count: int,
    draw: Callable[[int, int], np.ndarray],
    vectorized: bool | None,
    n_jobs: int | None,
    seeds: Seeds,
) -> Simulations:
    """Until the store has `count`. `draw(rows, seed)` gives parameters from the prior."""
    done = len(store)
    if done < count:
        # Seeds go by a batch's first row, so a run that goes on gives what an uninterrupted one does.
        sizes = {
            done + rows.start: len(range(count - done)[rows]) for rows in blocks(count - done, count // _BATCHES + 1)
        }
        probe = draw(2, seeds["probe"])
        simulator = _probed(store.function, probe, vectorized)
        if joblib.effective_n_jobs(n_jobs) > 1:
            _check_for_own_generator(simulator, probe)
        jobs = (
            joblib.delayed(simulator)(draw(size, seeds[f"theta {start}"]), seeds[f"x {start}"])
            for start, size in sizes.items()
        )
        for batch in tracked(joblib.Parallel(n_jobs, return_as="generator")(jobs), "simulating", total=len(sizes)):
            store.add(batch)
    return store.first(count)
