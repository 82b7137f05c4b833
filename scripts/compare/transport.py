"""The aligner's peers, untuned: each gives a coupling, and a row goes to the mean of its partners."""

import signal
import time
import warnings
from collections.abc import Callable

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from scripts.bench.alignment import foscttm

#: The CPU seconds after which a peer is stopped.
LIMIT = 240
Solver = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _pot() -> Solver:
    from scripts.compare import pot

    return lambda x, y: pot.coupling(cdist(x, x), cdist(y, y), entropic=True)[0]


def _scot() -> Solver:
    from scotplus.solvers import SinkhornSolver
    from scotplus.utils.alignment import compute_graph_distances

    def solve(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        costs = [compute_graph_distances(side, n_neighbors=110).astype(np.float32) for side in (x, y)]
        return np.asarray(SinkhornSolver(nits_uot=1000, tol_uot=1e-3).gw(*costs, eps=1e-3, verbose=False)[0])

    return solve


PEERS = {"POT's entropic GW": _pot, "SCOT+": _scot}


def _scored(peer: str, x: np.ndarray, y: np.ndarray) -> tuple[float, float]:
    warnings.simplefilter("ignore")
    solve, order = PEERS[peer](), np.random.default_rng(1).permutation(len(x))
    x, y, start = normalize(x).astype(float), normalize(y).astype(float), time.process_time()
    signal.setitimer(signal.ITIMER_PROF, LIMIT)
    plan, seconds = solve(x, y[order])[:, order.argsort()].astype(float), time.process_time() - start
    return foscttm(x, y, normalize(plan, "l1") @ y, normalize(plan.T, "l1") @ x), seconds


def _stop(*_: object) -> None:
    raise TimeoutError


def within_limit(peer: str, x: np.ndarray, y: np.ndarray) -> tuple[float, float] | None:
    """FOSCTTM and CPU seconds, for rows that are partners; None if it was stopped."""
    signal.signal(signal.SIGPROF, _stop)
    try:
        return _scored(peer, x, y)
    except TimeoutError:
        return None
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
