"""Checks that every simulation will have noise of its own."""

import warnings
from collections.abc import Iterator

import numpy as np
from joblib.externals.loky import ProcessPoolExecutor

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.simulator import Simulator, always_agree, probes
from rgm_sdrl.inference.values import Values


def is_noisy(simulator: Simulator, theta: np.ndarray) -> bool:
    """Whether two calls differ at the same theta."""
    return not always_agree((simulator(row, seed), simulator(row, seed + 1)) for row, seed in probes(theta))


def copies_agree(simulator: Simulator, theta: np.ndarray) -> bool | None:
    """Whether two copies of a row get the same x within one call. None if a call cannot take two rows."""
    if simulator.in_one_call(theta[:2]) is None:
        return None
    outputs = (simulator.in_one_call(row.repeat(2, 0), seed) for row, seed in probes(theta))
    return always_agree((Values(x.array[:1]), Values(x.array[1:])) for x in outputs if x is not None)


def _repeats_in_new_processes(simulator: Simulator, theta: np.ndarray) -> bool:
    """A generator that the function or its module holds starts from the same state in each."""

    def pairs() -> Iterator[tuple[Values, Values]]:
        for probe in probes(theta):
            one, other = (process.submit(simulator, *probe) for process in (first, second))
            yield one.result(), other.result()

    with ProcessPoolExecutor(1) as first, ProcessPoolExecutor(1) as second:
        try:
            return always_agree(pairs())
        except Exception:  # it cannot be sent to another process, or needs something that this one has set up
            return False


def check_noise(simulator: Simulator, theta: np.ndarray, in_several_processes: bool) -> None:
    """`theta` has rows from the prior to try it on."""
    if not is_noisy(simulator, theta):
        if simulator.example(theta) is None:  # failures say nothing about noise
            return
        if copies_agree(simulator, theta) is False:
            raise InputError("the simulator draws the same noise in every call; remove its seed, and draw from rng")
        message = "the simulator gives the same x whenever theta is the same; if it sets a seed of its own, remove that"
        warnings.warn(message, stacklevel=6)
    elif simulator.at_once and copies_agree(simulator, theta):
        raise InputError("the simulator gives all the rows of a batch the same noise; leave out vectorized=True")
    elif in_several_processes and not simulator.is_repeatable(theta) and _repeats_in_new_processes(simulator, theta):
        raise InputError(
            "each worker, and each job on a folder, would repeat the noise of the simulator's own generator; "
            "give it an argument rng, and draw from that"
        )
