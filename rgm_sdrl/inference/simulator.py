"""Calls a user's simulator: with seeds, one simulation at a time, and with theta in the form that it wants."""

import inspect
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import torch

from rgm_sdrl import rounding
from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.limits import check_values
from rgm_sdrl.inference.values import Values, concatenated, read_values
from rgm_sdrl.networks.base import seeded

#: Runs that agree in this many distinct numbers do not agree by chance, as a few counts or choices might.
_CONVINCING_NUMBERS = 6


@contextmanager
def _gpu_seeds(seed: int) -> Iterator[None]:
    """This does not start CUDA, which would cost each worker memory. A seed waits until something else does."""
    was_started = torch.cuda.is_initialized()
    callers_seed = torch.initial_seed()
    with torch.random.fork_rng(devices=range(torch.cuda.device_count()) if was_started else []):
        try:
            torch.manual_seed(seed)
            yield
        finally:
            if not was_started:
                torch.cuda.manual_seed_all(callers_seed)


@contextmanager
def global_seeds(seed: int) -> Iterator[None]:
    """For code that draws from the generators of Python, NumPy or torch. The caller's are put back."""
    # All three are Mersenne twisters, and would give the same numbers from the same seed.
    for_python, for_numpy, for_torch = np.random.default_rng([seed, 1]).integers(2**32, size=3).tolist()
    with _gpu_seeds(for_torch), seeded(for_torch):
        of_python = random.getstate()
        of_numpy = np.random.get_state()
        random.seed(for_python)
        np.random.seed(for_numpy)
        try:
            yield
        finally:
            random.setstate(of_python)
            np.random.set_state(of_numpy)


def _shown(theta: np.ndarray) -> str:
    return f"theta = {theta[0].tolist()}" if len(theta) == 1 else f"a batch of {len(theta)} rows of theta"


@dataclass(frozen=True, eq=False)
class Simulator:
    """A user's function, and how it wants to be called."""

    function: Callable[..., Any]
    #: Whether theta is `[rows, parameters]`, and not `[parameters]`.
    takes_batches: bool
    takes_tensors: bool
    #: Whether one call gets all the rows. Code for one row may broadcast, and then they would share their noise.
    at_once: bool = False

    def __call__(self, theta: np.ndarray, seed: int) -> Values:
        """An x for each row of theta."""
        has_rng = "rng" in inspect.signature(self.function).parameters
        options = {"rng": np.random.default_rng(seed)} if has_rng else {}
        with global_seeds(seed):
            parts = [theta] if self.at_once else theta[:, None]
            return concatenated([self._call(part, options) for part in parts])

    def _call(self, theta: np.ndarray, options: dict[str, Any]) -> Values:
        given = torch.tensor(theta, dtype=torch.get_default_dtype()) if self.takes_tensors else theta.copy()
        try:
            output = self.function(given if self.takes_batches else given[0], **options)
        except Exception as error:
            for row in theta[:, None] if len(theta) > 1 else ():
                self._call(row, options)  # which names the row that fails
            cause = f"{type(error).__name__}: {error}"[:150]
            raise InputError(
                f"the simulator failed at {_shown(theta)} ({cause}); correct it, or return NaN there"
            ) from error

        x = read_values(output, "the simulator's output")
        is_one_row_of_a_table = isinstance(output, pd.DataFrame) and len(output) == 1
        is_lone_failure = len(theta) == 1 and x.as_one_row().are_lone_failures
        if is_lone_failure or not (self.takes_batches or is_one_row_of_a_table):
            x = x.as_one_row()
        if x.array.shape[:1] != (len(theta),):
            raise InputError(
                f"the simulator gave the shape {x.array.shape} for {len(theta)} row(s) of theta; give one x for each"
            )
        check_values(x.array)
        return x

    def in_one_call(self, theta: np.ndarray, seed: int = 0) -> Values | None:
        """None if the function cannot take these rows together."""
        try:
            return replace(self, at_once=True)(theta, seed) if self.takes_batches else None
        except InputError:
            return None

    def is_repeatable(self, theta: np.ndarray) -> bool:
        """Whether its seed fixes its output."""
        return always_agree((self(*probe), self(*probe)) for probe in probes(theta))

    def example(self, theta: np.ndarray) -> Values | None:
        """One simulation. None if it gives nothing but NaN."""
        return next((x for probe in probes(theta) if np.isfinite((x := self(*probe)).array).any()), None)


def probes(theta: np.ndarray) -> list[tuple[np.ndarray, int]]:
    """Each row as a batch of one, with a seed."""
    return [(row, seed) for seed, row in enumerate(theta[:, None])]


def always_agree(pairs: Iterable[tuple[Values, Values]]) -> bool:
    """Whether both of each pair are the same, up to rounding. It takes only as many pairs as it needs."""
    seen: set[float] = set()
    for pair in pairs:
        first, second = (each.array for each in pair)
        numbers = first[np.isfinite(first)]
        near_zero = rounding.SINGLE * np.median(np.abs(numbers)) if numbers.size else 0
        if first.shape != second.shape or not np.allclose(first, second, rounding.SINGLE, near_zero, equal_nan=True):
            return False
        seen.update(numbers.tolist())
        if len(seen) >= _CONVINCING_NUMBERS:
            break
    return True
