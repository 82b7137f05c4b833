"""Coordinates whose Euclidean distances are a graph's own: classical multidimensional scaling (MDS), from landmarks.

See de Silva and Tenenbaum (2004). With every node a landmark, it is the classical method itself.
"""

import numpy as np
from scipy.linalg import eigh
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from rgm_sdrl.graphs.graph import Graph
from rgm_sdrl.graphs.paths import components

#: A surface needs few axes. A network gets many, unless its first few have this share of their variance.
FEW_AXES = 6
MANY_AXES = 32
_ENOUGH_VARIANCE = 0.9
#: An axis with less than this share of the first one's variance is rounding.
_LEAST_VARIANCE = 1e-7
_LANDMARKS_OF_A_SURFACE = 400
#: Any other graph has as many landmarks as this many distances allow, but two for each axis at least.
_DISTANCES = 2_000_000
#: Nodes that no path connects lie this many times the longest path apart.
_UNCONNECTED = 1.2


def with_unconnected_far(distances: np.ndarray) -> np.ndarray:
    is_finite = np.isfinite(distances)
    return np.where(is_finite, distances, _UNCONNECTED * distances[is_finite].max())


def _farthest_points(graph: Graph, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Nodes that cover the graph evenly, however densely each part is meshed, and their distances to all nodes."""
    nearest = np.full(len(graph), np.inf)
    if graph.edges is not None:  # stray vertices would each use up a landmark
        parts = components(graph.edges)
        nearest[np.bincount(parts)[parts] < min(len(graph) / count, np.bincount(parts).max())] = 0
    nodes = []
    rows = []
    for _ in range(count):
        nodes.append(int(nearest.argmax()))
        rows.append(graph.distances_from([nodes[-1]])[0])
        nearest = np.minimum(nearest, rows[-1])
    return np.array(nodes), np.array(rows)


def scaled(distances: np.ndarray, landmarks: np.ndarray, axes: int) -> np.ndarray:
    """`[nodes, at most axes]`, from the distances `[landmarks, nodes]`."""
    squares = with_unconnected_far(distances) ** 2
    among = squares[:, landmarks]
    means = among.mean(1, keepdims=True)
    gram = (means + means.T - among - means.mean()) / 2
    variances, vectors = eigh(gram, subset_by_index=(max(len(gram) - axes, 0), len(gram) - 1))
    kept = np.flatnonzero(variances > _LEAST_VARIANCE * variances[-1])[::-1]
    return (means - squares).T @ (vectors[:, kept] / np.sqrt(variances[kept])) / 2


def coordinates(graph: Graph) -> np.ndarray:
    if graph.faces is not None:
        landmarks, distances = _farthest_points(graph, min(len(graph), _LANDMARKS_OF_A_SURFACE))
        return scaled(distances, landmarks, FEW_AXES)
    # The best connected nodes are the likeliest to be the same in a copy whose nodes are in another order.
    degrees = np.zeros(len(graph)) if graph.edges is None else np.diff(graph.edges.indptr)
    order = np.lexsort([np.random.default_rng(0).random(len(graph)), -degrees])
    landmarks = order[: max(_DISTANCES // len(graph), 2 * MANY_AXES)]
    return scaled(graph.distances_from(landmarks), landmarks, MANY_AXES)


def joined_with_features(points: np.ndarray, features: np.ndarray) -> np.ndarray:
    """With the standardized features' principal components as further axes, which vary as much in all as the first."""
    standardized = scale(features)
    added = PCA(min(MANY_AXES, *standardized.shape), random_state=0).fit_transform(standardized)
    return np.hstack([points, added * np.sqrt(points.var(0).sum() / added.var(0).sum())])


def needs_few_axes(points: np.ndarray) -> bool:
    variances = points.var(0)
    return bool(variances[:FEW_AXES].sum() >= _ENOUGH_VARIANCE * variances.sum())
