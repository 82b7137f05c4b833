"""Ridge regression for any number of responses, at the cost of one eigendecomposition.

scikit-learn's RidgeCV gives the same coefficients. It is several times slower, since it scores each penalty on every
row, and it does not return the principal axes, which the linear features need too.
"""

import numpy as np

from rgm_sdrl.rows import subsample

# The penalties that are tried, for each row of x.
_PENALTIES = np.logspace(-6, 2, 17)
# The leave-one-out error is summed over at most this many rows.
_SCORED_ROWS = 2000
# A smaller share than this is taken for rounding.
_ROUNDING = 1e-12


def _decompose(x: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The thin SVD x = U S V', as U, S squared and V, from the smaller of the two Gram matrices."""
    wide = x.shape[1] > len(x)
    values, vectors = np.linalg.eigh(x @ x.T if wide else x.T @ x)
    kept = np.flatnonzero(values > _ROUNDING * values[-1])[::-1]
    values = values[kept]
    vectors = vectors[:, kept]
    if wide:
        return vectors, values, x.T @ (vectors / np.sqrt(values))
    return x @ (vectors / np.sqrt(values)), values, vectors


def ridge(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients for centred x and y, at the penalty of least leave-one-out error; and x's principal axes."""
    rows = len(x)
    scores, values, axes = _decompose(x)
    projected = scores.T @ y
    scored = subsample(rows, _SCORED_ROWS)
    points = scores[scored]
    targets = y[scored]

    def leave_one_out_error(shrinkage: np.ndarray) -> float:
        residuals = targets - points * shrinkage @ projected
        leverages = 1 / rows + points**2 @ shrinkage
        return float(np.sum((residuals / (1 - leverages).clip(_ROUNDING)[:, None]) ** 2))

    shrinkages = values / (values + rows * _PENALTIES[:, None])
    best = min(shrinkages, key=leave_one_out_error)
    return axes @ (projected * (best / np.sqrt(values))[:, None]), axes
