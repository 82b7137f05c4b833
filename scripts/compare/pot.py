"""The aligner's peer: POT's Gromov-Wasserstein solvers, untuned and run to their own end. Each gives a coupling."""

import time

import numpy as np
import ot
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from rgm_sdrl.metrics.scores import foscttm

_EPSILON = 5e-3


def coupling(distances_x: np.ndarray, distances_y: np.ndarray, entropic: bool) -> tuple[np.ndarray, float]:
    """And the CPU seconds. Each matrix is scaled to a largest entry of 1."""
    costs = [distances / distances.max() for distances in (distances_x, distances_y)]
    start = time.process_time()
    if entropic:
        plan = ot.gromov.entropic_gromov_wasserstein(*costs, epsilon=_EPSILON, symmetric=True, tol=1e-6)
    else:
        plan = ot.gromov.gromov_wasserstein(*costs, symmetric=True, numItermaxEmd=10**8)
    return plan, time.process_time() - start


def foscttm_of(x: np.ndarray, y: np.ndarray, entropic: bool) -> tuple[float, float]:
    """And the CPU seconds. Rows are partners, but the solver gets y's in another order."""
    order = np.random.default_rng(1).permutation(len(y))
    plan, seconds = coupling(cdist(x, x), cdist(y[order], y[order]), entropic)
    plan = plan[:, order.argsort()]
    # Each row goes to the mean of its partners.
    return foscttm(x, y, normalize(plan, "l1") @ y, normalize(plan.T, "l1") @ x), seconds
