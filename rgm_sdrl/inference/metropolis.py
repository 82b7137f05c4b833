"""Metropolis steps for many points at once. They leave the points' distribution as it is, if that is the target."""

from collections.abc import Callable

import numpy as np

#: A step is the difference of two guides, times a factor between these. Near 1 it can jump to another mode.
_FACTORS = (0.1, 1.2)
_SWEEPS_A_PARAMETER = 4


def sweeps(width: int) -> int:
    """A random walk needs steps in proportion to the dimension."""
    return _SWEEPS_A_PARAMETER * (width + 1)


def moved(
    points: np.ndarray, log_target: Callable[[np.ndarray], np.ndarray], guides: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """`guides` are spread about as the target is, and so give the steps its shape (ter Braak 2006)."""
    low, high = np.log(_FACTORS)
    points = points.copy()
    current = log_target(points)
    for _ in range(sweeps(points.shape[1])):
        first, second = rng.choice(guides, (2, len(points)))
        factors = np.exp(rng.uniform(low, high, (len(points), 1)))
        proposed = points + factors * (first - second)
        found = log_target(proposed)
        is_taken = found > current - rng.exponential(size=len(points))
        points[is_taken], current[is_taken] = proposed[is_taken], found[is_taken]
    return points
