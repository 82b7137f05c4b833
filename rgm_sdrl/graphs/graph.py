"""Nodes with distances between them, as a user gives them."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from rgm_sdrl.errors import InputError, check_flag
from rgm_sdrl.host import to_host

MOST_NODES = 200_000
#: A distance matrix is dense, and at this size takes 0.8 GB.
MOST_DISTANCE_ROWS = 10_000
_FEWEST_NODES = 3
_ASYMMETRY = 1e-6
#: Vertices that coincide are still joined, by an edge of this share of the longest.
_LEAST_LENGTH = 1e-9


def _as_numbers(data: Any, name: str) -> Any:
    data = to_host(data)
    try:
        return sparse.csr_array(data, dtype=float, copy=True) if sparse.issparse(data) else np.array(data, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a matrix of numbers; check that it holds no text") from error


def _square(data: Any, name: str, most_rows: int) -> tuple[Any, pd.Index | None]:
    """The matrix, and the names of its nodes if it is a DataFrame."""
    shape = data.shape if hasattr(data, "shape") else np.shape(_as_numbers(data, name))
    if len(shape) != 2 or shape[0] != shape[1] or shape[0] < _FEWEST_NODES:
        hint = "; for a list of edges, use Graph.from_edges" if tuple(shape[1:]) in ((2,), (3,)) else ""
        raise InputError(f"{name} must be square, with {_FEWEST_NODES} rows or more, not of shape {tuple(shape)}{hint}")
    if shape[0] > most_rows:
        raise InputError(f"{name} has {shape[0]:,} rows, above the limit of {most_rows:,}; take a part of it")
    if not isinstance(data, pd.DataFrame):
        return _as_numbers(data, name), None
    if data.index.is_unique and set(data.columns) == set(data.index):
        data = data[data.index]
    return _as_numbers(data, name), data.index


def _check_entries(entries: np.ndarray, name: str, infinite: bool = False) -> None:
    if np.isnan(entries).any() or (not infinite and np.isinf(entries).any()):
        raise InputError(f"{name} has NaN or inf; correct those entries")
    if (entries < 0).any():
        raise InputError(f"{name} has negative entries; give strengths or lengths of 0 or more")


def _asymmetry(name: str, row: int, column: int, fix: str) -> InputError:
    return InputError(f"{name} is not symmetric, as at row {row}, column {column} (from 0); {fix}")


@dataclass(eq=False, init=False, repr=False)
class Graph:
    """An undirected graph, a mesh, or any nodes with distances between them. `RGMAligner` takes one for a cloud.

    Parameters:
        adjacency: A symmetric or triangular matrix, dense or sparse, with an entry above 0 for each edge; or a
            NetworkX graph. A DataFrame's index names the nodes.
        lengths: Whether the entries are the edges' lengths. Otherwise they are strengths, and each edge is one step.

    Examples:
        >>> path = Graph([[0, 1, 0], [1, 0, 1], [0, 1, 0]])
        >>> path.distances_from([0]).tolist()
        [[0.0, 1.0, 2.0]]
    """

    #: Symmetric, without loops. A distance matrix has none.
    edges: sparse.csr_array | None
    lengths: bool
    node_names: pd.Index | None
    distances: np.ndarray | None = field(default=None)
    #: Of a mesh.
    vertices: np.ndarray | None = field(default=None)
    faces: np.ndarray | None = field(default=None)

    def __init__(self, adjacency: Any, lengths: bool = False) -> None:
        check_flag("lengths", lengths)
        if hasattr(adjacency, "adjacency"):
            import networkx

            matrix, _ = _square(networkx.to_scipy_sparse_array(adjacency), "the graph", MOST_NODES)
            names = pd.Index(list(adjacency), tupleize_cols=False)
        else:
            matrix, names = _square(adjacency, "the adjacency matrix", MOST_NODES)
        matrix = sparse.csr_array(matrix)
        _check_entries(matrix.data, "the adjacency matrix")
        upper = sparse.triu(matrix, 1, "csr")
        lower = sparse.tril(matrix, -1, "csr").T
        if not upper.count_nonzero() and not lower.count_nonzero():
            raise InputError("the graph has no edges; check its adjacency matrix")
        differing = (abs(upper - lower) > _ASYMMETRY * matrix.max()).nonzero()
        if upper.count_nonzero() and lower.count_nonzero() and len(differing[0]):
            fix = "to ignore the edges' directions, give A + A.T"
            raise _asymmetry("the adjacency matrix", differing[0][0], differing[1][0], fix)
        half = upper.maximum(lower)
        self.edges = sparse.csr_array(half + half.T)
        self.lengths = lengths
        self.node_names = names

    @classmethod
    def from_edges(cls, edges: Any, lengths: bool = False) -> "Graph":
        """From rows of (node, node), or (node, node, weight). An edge may be listed in either direction, or both.

        The nodes are numbered in sorted order, so that nodes from 0 on keep their numbers.
        """
        frame = pd.DataFrame(edges)
        if frame.shape[1] not in (2, 3) or frame.empty:
            raise InputError(f"edges must be rows of two nodes and perhaps a weight, not of shape {frame.shape}")
        if frame.isna().any(axis=None):
            raise InputError(
                f"edge {frame.isna().any(axis=1).argmax()} (from 0) lacks a node or its weight; correct it"
            )
        nodes, names = pd.factorize(pd.concat([frame.iloc[:, 0], frame.iloc[:, 1]]), sort=True)
        weights = _as_numbers(frame.iloc[:, 2], "the edges' weights") if frame.shape[1] == 3 else np.ones(len(frame))
        _check_entries(weights, "the list of edges")
        ends = np.sort(nodes.reshape(2, -1), axis=0)
        once = pd.Series(weights).groupby(list(ends)).mean()
        rows, columns = (once.index.get_level_values(end) for end in (0, 1))
        graph = cls(sparse.coo_array((once.to_numpy(), (rows, columns)), (len(names), len(names))), lengths)
        graph.node_names = names
        return graph

    @classmethod
    def from_distances(cls, distances: Any) -> "Graph":
        """From a symmetric matrix with zeros on its diagonal. Infinity is between nodes that nothing connects."""
        name = "the distance matrix"
        distances = to_host(distances)
        if sparse.issparse(distances):
            raise InputError(f"{name} must be dense; for the lengths of some edges, use Graph(matrix, lengths=True)")
        matrix, names = _square(distances, name, MOST_DISTANCE_ROWS)
        _check_entries(matrix, name, infinite=True)
        largest = matrix[np.isfinite(matrix)].max(initial=0)
        if largest == 0:
            raise InputError(f"{name} has no distance above 0; check it")
        if matrix.diagonal().max() > 1e-3 * largest:
            raise InputError(f"{name} must have zeros on its diagonal; turn similarities into distances first")
        for row, column in np.argwhere(~np.isclose(matrix, matrix.T, rtol=0, atol=1e-3 * largest))[:1]:
            raise _asymmetry(name, row, column, "give (D + D.T) / 2")
        graph = cls.__new__(cls)
        graph.edges = None
        graph.lengths = True
        graph.node_names = names
        graph.distances = matrix
        return graph

    @classmethod
    def from_mesh(cls, vertices: Any, faces: Any) -> "Graph":
        """From `[vertices, 3]` or `[vertices, 2]` positions, and `[faces, 3]` numbers of vertices, from 0.

        The faces must all run the same way round, since that tells left from right.
        """
        points = _as_numbers(vertices, "vertices")
        corners = _as_numbers(faces, "faces")
        if points.ndim != 2 or points.shape[1] not in (2, 3) or not np.isfinite(points).all():
            raise InputError(f"vertices must be rows of 2 or 3 finite numbers; these have the shape {points.shape}")
        if corners.ndim != 2 or corners.shape[1] != 3 or not len(corners) or (corners % 1 != 0).any():
            raise InputError(
                f"faces must be triangles, as rows of 3 whole numbers; these have the shape {corners.shape}"
            )
        if corners.min() < 0 or corners.max() >= len(points):
            span = f"{corners.min():.0f} to {corners.max():.0f}"
            raise InputError(f"faces name vertices {span}, but there are {len(points):,}; number them from 0")
        triangles = corners.astype(np.int64)
        ends = np.unique(np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1), axis=0).T
        lengths = np.linalg.norm(points[ends[0]] - points[ends[1]], axis=1)
        lengths = lengths.clip(_LEAST_LENGTH * lengths.max())
        graph = cls(sparse.coo_array((lengths, tuple(ends)), (len(points), len(points))), lengths=True)
        graph.vertices = points
        graph.faces = triangles
        return graph

    def __len__(self) -> int:
        return self.shape[0]

    @property
    def shape(self) -> tuple[int, int]:
        matrix = self.edges if self.distances is None else self.distances
        assert matrix is not None
        return matrix.shape[0], matrix.shape[1]

    def __repr__(self) -> str:
        """A run's checksum goes by it, so it differs whenever the graph does."""
        names = "" if self.node_names is None else repr(self.node_names.tolist())
        shape = b"" if self.vertices is None or self.faces is None else self.vertices.tobytes() + self.faces.tobytes()
        digest = hashlib.sha256(f"{self.fingerprint} {self.lengths} {names}".encode() + shape).hexdigest()
        return f"Graph({len(self)} nodes, {digest[:16]})"

    def distances_from(self, nodes: Any) -> np.ndarray:
        """`[len(nodes), all nodes]`, along the shortest paths; infinite where there is none."""
        if self.distances is not None:
            return self.distances[nodes]
        return dijkstra(self.edges, indices=nodes, unweighted=not self.lengths)

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same nodes in the same order, to the precision of float32."""
        if self.edges is None:
            return hashlib.sha256(np.asarray(self.distances, np.float32).tobytes()).hexdigest()
        edges = self.edges.sorted_indices()
        parts = edges.indptr.astype(np.int64), edges.indices.astype(np.int64), edges.data.astype(np.float32)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()
