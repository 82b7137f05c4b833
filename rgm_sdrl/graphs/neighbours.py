"""Distances along a cloud of points, by way of each one's nearest neighbours (Isomap, Tenenbaum et al. 2000)."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from rgm_sdrl.graphs.paths import components, shortest_paths
from rgm_sdrl.graphs.scaling import FEW_AXES, scaled
from rgm_sdrl.rows import BLOCK_VALUES, NEIGHBOURS, blocks, subsample

#: More neighbours give straighter paths, but may jump across a fold.
_NEIGHBOURS = (12, 9, 7, 5)
_PROBES = 50
_LANDMARKS = 500
#: A cloud is a manifold if its geodesics fit into this many axes, with at least this correlation.
_MANIFOLD_AXES = 3
_LEAST_FIT = 0.99
#: Fewer neighbours are taken only if they halve what the fit leaves unexplained.
_WORTHWHILE_FIT = 0.5
#: A manifold is curved if its geodesics correlate less than this with straight distances.
_MOST_STRAIGHTNESS = 0.95
_RIDGE = 1e-3


class Geodesics(NamedTuple):
    edges: sparse.csr_array
    #: The correlation of some geodesics with distances in a few axes, and with those in the cloud itself.
    fit: float
    straightness: float
    is_connected: bool

    @property
    def is_manifold(self) -> bool:
        return self.is_connected and self.fit >= _LEAST_FIT

    @property
    def is_curved(self) -> bool:
        return self.straightness < _MOST_STRAIGHTNESS

    def coordinates(self) -> np.ndarray:
        landmarks = subsample(self.edges.shape[0], _LANDMARKS)
        return scaled(shortest_paths(self.edges, landmarks), landmarks, FEW_AXES)


def _geodesics(points: np.ndarray, edges: sparse.csr_array) -> Geodesics:
    if components(edges).any():
        return Geodesics(edges, 0.0, 1.0, False)
    probes = subsample(len(points), _PROBES)
    distances = shortest_paths(edges, probes)
    flat = scaled(distances, probes, _MANIFOLD_AXES)
    others = (cdist(rows[probes], rows).ravel() for rows in (flat, points))
    fit, straightness = np.nan_to_num(np.corrcoef([distances.ravel(), *others])[0, 1:]).tolist()
    return Geodesics(edges, fit, straightness, True)


def geodesics(points: np.ndarray, join: bool = False) -> Geodesics:
    """Of distinct points. With `join`, parts that lie apart are linked where they come nearest."""
    counts = [min(count, len(points) - 1) for count in _NEIGHBOURS]
    lengths, neighbours = NearestNeighbors(n_neighbors=counts[0]).fit(points).kneighbors()
    tree = None
    best = None
    for count in counts:
        rows = np.arange(len(points)).repeat(count)
        entries = lengths[:, :count].ravel(), (rows, neighbours[:, :count].ravel())
        edges = sparse.csr_array(entries, (len(points), len(points)))
        if join and components(edges).any():
            tree = sparse.csr_array(minimum_spanning_tree(cdist(points, points))) if tree is None else tree
            edges = edges.maximum(tree)
        found = _geodesics(points, edges)
        if best is None or 1 - found.fit < _WORTHWHILE_FIT * (1 - best.fit):
            best = found
    assert best is not None
    return best


def interpolated(points: np.ndarray, anchors: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The anchors' `values` at other points, by the weights that best rebuild each from its nearest anchors."""
    search = NearestNeighbors(n_neighbors=min(NEIGHBOURS, len(anchors))).fit(anchors)
    found = np.empty((len(points), values.shape[1]))
    for rows in blocks(len(points), BLOCK_VALUES // (search.n_neighbors * max(points.shape[1], values.shape[1])) + 1):
        nearest = search.kneighbors(points[rows], return_distance=False)
        offsets = anchors[nearest] - points[rows, None]
        grams = offsets @ offsets.transpose(0, 2, 1)
        # Each weight is penalized by its anchor's distance, so an anchor gets its own value back.
        squares = np.einsum("nii->ni", grams)
        squares *= 1 + _RIDGE
        squares += 1e-12 * squares.sum(1, keepdims=True) + 1e-300
        weights = np.linalg.solve(grams, np.ones((*nearest.shape, 1)))
        found[rows] = (weights * values[nearest]).sum(1) / weights.sum(1)
    return found
