"""Aligning two clouds, beside POT's Gromov-Wasserstein solvers."""

import multiprocessing
import warnings
from collections.abc import Callable, Iterator

import numpy as np
from scipy.spatial.distance import cdist

from rgm_sdrl import RGMAligner, Trainer
from rgm_sdrl.metrics.scores import foscttm_one_way
from scripts.bench.timing import Row, timed

TIME_LIMIT = 75


def skewed_pair(rows: int, seed: int = 0, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """A 3-D cloud with no symmetry, and row by row its rotated, rescaled copy in 10-D."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 3)))[0].T
    rng = np.random.default_rng([1, seed])
    x = rng.gamma([2, 4, 8], size=(rows, 3)) * [1.5, 0.7, 0.3]
    return x, 7 * (x @ rotation + noise * rng.normal(size=(rows, 10)))


def foscttm(x: np.ndarray, y: np.ndarray, forward: np.ndarray, backward: np.ndarray) -> float:
    return (foscttm_one_way(forward, y) + foscttm_one_way(backward, x)) / 2


def _race(rows: int, align: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]) -> tuple[float, float]:
    x, y = skewed_pair(rows, noise=0.2)
    order = np.random.default_rng(0).permutation(rows)
    seconds, (forward, backward) = timed(lambda: align(x, y[order]))
    return seconds, foscttm(x, y, forward, backward[np.argsort(order)])


def pot(rows: int, solver: str) -> tuple[float, float]:
    import ot

    def align(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        costs = [distances / distances.max() for distances in (cdist(x, x), cdist(y, y))]
        with warnings.catch_warnings(action="ignore"):
            if solver == "exact":
                plan = ot.gromov.gromov_wasserstein(*costs, symmetric=True, numItermaxEmd=10**8)
            else:
                plan = ot.gromov.entropic_gromov_wasserstein(*costs, epsilon=1e-3, symmetric=True)
        return rows * plan @ y, rows * plan.T @ x

    return _race(rows, align)


def _ours(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    aligner = RGMAligner(trainer=Trainer(device="cpu"), random_state=0).fit(x, y)
    return aligner.transform(x), aligner.inverse_transform(y)


def align(device: str) -> Iterator[Row]:
    import ot  # noqa: F401  (neither side is timed on importing it)

    for rows in (2000, 5000):
        seconds, ours = _race(rows, _ours)
        for solver in ("exact", "entropic"):
            work = f"Aligning {rows:,} points", f"POT's {solver} GW"
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                pool.apply(pot, (20, solver))
                try:
                    theirs, score = pool.apply_async(pot, (rows, solver)).get(TIME_LIMIT)
                    yield Row(*work, seconds, theirs, f"FOSCTTM {ours:.4f} against {score:.4f}")
                except multiprocessing.TimeoutError:
                    yield Row(*work, seconds, TIME_LIMIT, f"FOSCTTM {ours:.4f}; POT was stopped", stopped=True)
