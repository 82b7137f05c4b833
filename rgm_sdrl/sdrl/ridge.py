"""Ridge regression for any number of responses, at the cost of one eigendecomposition."""

import numpy as np

from rgm_sdrl.rows import subsample


def ridge(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The coefficients for centred x and y, at the penalty of least leave-one-out error; and x's principal axes."""
    rows, wide = len(x), x.shape[1] > len(x)
    values, vectors = (part[..., ::-1] for part in np.linalg.eigh(x @ x.T if wide else x.T @ x))
    kept = values > 1e-12 * values[0]
    values, vectors = values[kept], vectors[:, kept]
    axes, scores = (x.T @ (vectors / np.sqrt(values)), vectors) if wide else (vectors, x @ (vectors / np.sqrt(values)))
    projected, judged = scores.T @ y, subsample(rows, 2000)
    shrinkages = values / (values + rows * np.logspace(-6, 2, 17)[:, None])
    points, targets = scores[judged], y[judged]

    def error(shrinkage: np.ndarray) -> float:
        residuals = targets - points * shrinkage @ projected
        return float(np.sum((residuals / (1 - 1 / rows - points**2 @ shrinkage).clip(1e-12)[:, None]) ** 2))

    return axes @ (projected * (min(shrinkages, key=error) / np.sqrt(values))[:, None]), axes
