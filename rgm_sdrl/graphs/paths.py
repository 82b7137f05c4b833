"""SciPy's routines for sparse graphs, which before its release 1.15 refuse 64-bit indices."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph


def _with_32_bit_indices(edges: sparse.csr_array) -> sparse.csr_array:
    indices, pointers = (part.astype(np.int32, copy=False) for part in (edges.indices, edges.indptr))
    return sparse.csr_array((edges.data, indices, pointers), edges.shape)


def shortest_paths(edges: sparse.csr_array, nodes: Any, directed: bool = False, unweighted: bool = False) -> np.ndarray:
    """Their lengths, `[len(nodes), all nodes]`. For symmetric edges, `directed` gives the same and is faster."""
    return csgraph.dijkstra(_with_32_bit_indices(edges), directed, nodes, unweighted=unweighted)


def components(edges: sparse.csr_array) -> np.ndarray:
    """For each node, the number of its connected component, from 0."""
    return csgraph.connected_components(_with_32_bit_indices(edges), directed=False)[1]
