"""Linear regressions on thousands of columns, in time that is linear in their number."""

import numpy as np

from rgm_sdrl.validation.splits import HELD_OUT_SHARE, split

_MOST_STEPS = 100
#: The search ends once no regression has improved for this many steps.
_PATIENCE = 5


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=bottom > 0)


def stopped_regressions(x: np.ndarray, y: np.ndarray, is_seen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients `[inputs, outputs]`, which are 0 outside `is_seen`, and each output's held-out error.

    Conjugate gradients approach least squares along the strongest directions first. Stopping each output where its
    held-out error is least therefore shrinks it much as a ridge penalty does.
    """
    sides = split(np.arange(len(x)), HELD_OUT_SHARE, seed=0, at_least=1)
    assert sides is not None
    (x, held_out_x), (y, held_out_y) = ([part[rows] for rows in sides] for part in (x, y))
    coefficients = np.zeros(is_seen.shape)
    best = coefficients.copy()
    least_errors = np.mean(held_out_y**2, axis=0)
    residuals = y.copy()
    direction = np.zeros(is_seen.shape)
    last_norms = np.zeros(y.shape[1])
    idle_steps = 0
    for _ in range(_MOST_STEPS):
        gradient = is_seen * (residuals.T @ x).T
        norms = np.sum(gradient**2, axis=0)
        direction = gradient + _ratio(norms, last_norms) * direction
        last_norms = norms
        change = x @ direction
        lengths = _ratio(norms, np.sum(change**2, axis=0))
        coefficients += lengths * direction
        residuals -= lengths * change

        errors = np.mean((held_out_y - held_out_x @ coefficients) ** 2, axis=0)
        is_better = errors < least_errors
        best[:, is_better] = coefficients[:, is_better]
        least_errors[is_better] = errors[is_better]
        idle_steps = 0 if is_better.any() else idle_steps + 1
        if idle_steps == _PATIENCE:
            break
    return best, np.sqrt(least_errors)
