"""The aligner's peer on cells: SCOT+, untuned and run to its own end."""

import numpy as np

_NEIGHBOURS = 110


def coupling(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    from scotplus.solvers import SinkhornSolver
    from scotplus.utils.alignment import compute_graph_distances

    costs = [compute_graph_distances(side, n_neighbors=_NEIGHBOURS).astype(np.float32) for side in (x, y)]
    return np.asarray(SinkhornSolver(nits_uot=1000, tol_uot=1e-3).gw(*costs, eps=1e-3, verbose=False)[0], float)
