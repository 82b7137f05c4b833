"""Finds out how a simulator wants to be called, by trying."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rgm_sdrl.errors import InputError
from rgm_sdrl.inference.simulator import Simulator, always_agree, probes


def _batches_or_rows(shapes: dict[Simulator, Any], theta: np.ndarray) -> Simulator:
    """For a function that runs both on a batch of one row and on the row alone. Mostly the two are the same."""
    of_batches, of_rows = shapes
    has_one_shape = shapes[of_batches] == shapes[of_rows]
    if has_one_shape and always_agree((of_batches(*probe), of_rows(*probe)) for probe in probes(theta)):
        return of_batches
    # With more rows than parameters, code that takes a row for a parameter cannot give one x for each.
    width = theta.shape[1]
    if of_batches.in_one_call(np.resize(theta, (width + 1, width))) is None:
        return of_rows
    if has_one_shape and of_rows.is_repeatable(theta):
        raise InputError(
            "the simulator gives one x for a row of theta, and another for a batch of that row; "
            "pass vectorized=False if it is written for one row, or vectorized=True if for batches"
        )
    return of_batches


def probed(function: Callable[..., Any], theta: np.ndarray, vectorized: bool | None) -> Simulator:
    """Arrays are tried before tensors. `theta` has rows from the prior to try it on."""
    errors = []
    failing = []
    for takes_tensors in (False, True):
        shapes = {}
        for takes_batches in (True, False) if vectorized is None else (vectorized,):
            simulator = Simulator(function, takes_batches, takes_tensors, at_once=bool(vectorized))
            try:
                example = simulator.example(theta)
            except InputError as error:
                errors.append(error)
                continue
            if example is None:  # one that catches its own errors gives NaN when it is called in the wrong way
                failing.append(simulator)
            else:
                shapes[simulator] = example.array.shape
        if shapes:
            return _batches_or_rows(shapes, theta) if len(shapes) > 1 else next(iter(shapes))
    if failing:
        return failing[0]
    with_arrays = errors[: len(errors) // 2]
    messages = list(dict.fromkeys(map(str, with_arrays)))
    message = messages[0] if len(messages) == 1 else "given a batch, {}. Given one row, {}".format(*messages)
    if all(isinstance(error.__cause__, IndexError | AttributeError) for error in with_arrays):
        message += ". It gets theta as an array, in the prior's order"
    raise InputError(message) from errors[0]
