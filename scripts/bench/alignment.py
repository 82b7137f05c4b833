"""Aligning two clouds, beside Gromov-Wasserstein solvers that run to their own end."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.preprocessing import normalize

from rgm_sdrl import RGMAligner, Trainer
from rgm_sdrl.metrics.scores import foscttm
from scripts.bench.timing import Row, timed
from scripts.compare import alignment_cases, pot, scot

#: Few enough for every peer to reach its own end.
_POINTS = 2000
_CELLS = 1000
#: From x and y, each side's rows in the other's space.
Align = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def skewed_pair(rows: int, seed: int = 0, noise: float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """A 3-D cloud with no symmetry, and row by row its rotated, rescaled copy in 10-D."""
    rotation = np.linalg.qr(np.random.default_rng(0).normal(size=(10, 3)))[0].T
    rng = np.random.default_rng([1, seed])
    x = rng.gamma([2, 4, 8], size=(rows, 3)) * [1.5, 0.7, 0.3]
    return x, 7 * (x @ rotation + noise * rng.normal(size=(rows, 10)))


def _race(x: np.ndarray, y: np.ndarray, align: Align) -> tuple[float, float]:
    """The seconds and the FOSCTTM. Rows are partners, but the method gets y's in another order."""
    order = np.random.default_rng(0).permutation(len(y))
    seconds, (forward, backward) = timed(lambda: align(x, y[order]))
    return seconds, foscttm(x, y, forward, backward[np.argsort(order)])


def _by_coupling(plan: np.ndarray, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row goes to the mean of its partners."""
    return normalize(plan, "l1") @ y, normalize(plan.T, "l1") @ x


def _pot(x: np.ndarray, y: np.ndarray, entropic: bool) -> tuple[np.ndarray, np.ndarray]:
    return _by_coupling(pot.coupling(cdist(x, x), cdist(y, y), entropic)[0], x, y)


def _scot(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return _by_coupling(scot.coupling(x, y), x, y)


def _ours(x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    aligner = RGMAligner(trainer=Trainer(device="cpu"), random_state=0).fit(x, y)
    return aligner.transform(x), aligner.inverse_transform(y)


_POT: dict[str, Align] = {
    "POT's exact GW": partial(_pot, entropic=False),
    "POT's entropic GW": partial(_pot, entropic=True),
}


def _beside(work: str, x: np.ndarray, y: np.ndarray, peers: dict[str, Align]) -> Iterator[Row]:
    seconds, score = _race(x, y, _ours)
    for name, peer in peers.items():
        their_seconds, their_score = _race(x, y, peer)
        yield Row(work, name, seconds, their_seconds, f"FOSCTTM {score:.3f} against {their_score:.3f}")


def align(device: str) -> Iterator[Row]:
    return _beside(f"Aligning {_POINTS:,} simulated points", *skewed_pair(_POINTS, noise=0.2), _POT)


def pbmc(device: str) -> Iterator[Row]:
    x, y = alignment_cases.cells("pbmc")
    rows = np.random.default_rng(0).choice(len(x), _CELLS, replace=False)
    x, y = (normalize(side[rows]).astype(float) for side in (x, y))
    return _beside(f"Aligning {_CELLS:,} PBMC cells", x, y, _POT | {"SCOT+": _scot})
