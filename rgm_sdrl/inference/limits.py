"""The sizes that a posterior takes."""

import numpy as np

from rgm_sdrl.errors import InputError

FEWEST_SIMULATIONS = 20
_MOST_PARAMETERS = 100
_MOST_VALUES = 100_000


def check_parameters(shape: tuple[int, ...]) -> None:
    """`shape` is that of one row of theta."""
    if len(shape) != 1 or shape[0] > _MOST_PARAMETERS:
        raise InputError(f"theta must be rows of at most {_MOST_PARAMETERS} parameters, not rows of the shape {shape}")


def check_values(x: np.ndarray) -> None:
    if x[0].size > _MOST_VALUES:
        raise InputError(f"each x has {x[0].size:,} values, above the limit of {_MOST_VALUES:,}; summarize it first")


def check_sizes(theta: np.ndarray, x: np.ndarray) -> None:
    check_parameters(theta.shape[1:])
    if len(theta) != len(x):
        raise InputError(f"theta has {len(theta):,} rows, but x has {len(x):,}; give one x for each")
    check_values(x)
