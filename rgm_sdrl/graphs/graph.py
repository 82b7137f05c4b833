"""Nodes with distances between them, as a user gives them."""

import copy
import hashlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rgm_sdrl import rounding
from rgm_sdrl.errors import InputError, check_flag
from rgm_sdrl.graphs.edge_lists import attributed_edges, edge_table
from rgm_sdrl.graphs.features import node_features
from rgm_sdrl.graphs.paths import shortest_paths
from rgm_sdrl.host import to_host

MOST_NODES = 200_000
#: A distance matrix is dense, and at this size takes 0.8 GB.
MOST_DISTANCE_ROWS = 10_000
_FEWEST_NODES = 3
#: In a matrix, 0 means no edge. So an edge of no length gets this share of the longest.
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


def _edge_matrix(ends: np.ndarray, weights: Any, size: int, lengths: bool, repeats: str = "mean") -> sparse.coo_array:
    """Of `[2, edges]` numbers of nodes. Of parallel lengths the shortest counts, and of strengths their `repeats`."""
    weights = _as_numbers(weights, "the edges' weights")
    _check_entries(weights, "the list of edges")
    if lengths:
        weights = weights.clip(_LEAST_LENGTH * weights.max(initial=0))
    once = pd.Series(weights).groupby(list(ends)).agg("min" if lengths else repeats)
    rows, columns = (once.index.get_level_values(end) for end in (0, 1))
    return sparse.coo_array((once.to_numpy(), (rows, columns)), (size, size))


def _numbered(edges: pd.DataFrame, nodes: Any) -> tuple[np.ndarray, pd.Index]:
    """Each edge's ends as `[2, edges]` numbers, and the names of those numbers: `nodes`, or else all in order."""
    ends = pd.concat([edges.iloc[:, 0], edges.iloc[:, 1]])
    if nodes is None:
        numbers, names = pd.factorize(ends, sort=True)
        return numbers.reshape(2, -1), names
    names = pd.Index(list(nodes), tupleize_cols=False)
    if names.has_duplicates:
        raise InputError(f"nodes lists {names[names.duplicated()][0]!r} twice; list each node once")
    numbers = names.get_indexer(pd.Index(ends, tupleize_cols=False))
    if (numbers < 0).any():
        raise InputError(f"an edge has the node {ends.iloc[numbers.argmin()]!r}, which nodes lacks; add it")
    return numbers.reshape(2, -1), names


def _network_matrix(network: Any, lengths: bool) -> tuple[sparse.coo_array, pd.Index]:
    """Of a NetworkX graph, with the names of its nodes."""
    edges = attributed_edges(network.edges(data=True), lengths)
    ends, names = _numbered(edges, network.nodes)
    ends = ends if network.is_directed() else np.sort(ends, axis=0)
    return _edge_matrix(ends, edges["weight"], len(names), lengths, repeats="sum"), names


def _mesh_edges(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """`[2, edges]`: the triangles' sides, and links across seams.

    Exporters cut a surface along its texture's seams, and repeat the vertices there. Those lie at one place, on rims.
    """
    all_sides = np.sort(triangles[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    sides, faces_of_a_side = np.unique(all_sides, axis=0, return_counts=True)
    rim = np.unique(sides[faces_of_a_side == 1])
    _, firsts, places = np.unique(points[rim], axis=0, return_index=True, return_inverse=True)
    links = np.column_stack([rim[firsts[places.ravel()]], rim])
    return np.vstack([sides, links[links[:, 0] != links[:, 1]]]).T


@dataclass(eq=False, init=False, repr=False)
class Graph:
    """An undirected graph, a mesh, or any nodes with distances between them. `RGMAligner` takes one for a cloud.

    Parameters:
        adjacency: A symmetric or triangular matrix, dense or sparse, with an entry above 0 for each edge; or a
            NetworkX graph. A DataFrame's index names the nodes.
        lengths: Whether the entries are the edges' lengths. Otherwise they are strengths, and each edge is one step.
            Of parallel edges, the shortest counts.
        features: A row of numbers for each node, which joins its place in the graph. A DataFrame's index names the
            nodes. Columns that two graphs both have, by name or else by their count, must mean the same.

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
    features: pd.DataFrame | None = field(default=None)

    def __init__(self, adjacency: Any, lengths: bool = False, features: Any = None) -> None:
        check_flag("lengths", lengths)
        if hasattr(adjacency, "adjacency"):
            matrix, names = _network_matrix(adjacency, lengths)
            matrix, _ = _square(matrix, "the graph", MOST_NODES)
        else:
            matrix, names = _square(adjacency, "the adjacency matrix", MOST_NODES)
        matrix = sparse.csr_array(matrix)
        _check_entries(matrix.data, "the adjacency matrix")
        upper = sparse.triu(matrix, 1, "csr")
        lower = sparse.tril(matrix, -1, "csr").T
        if not upper.count_nonzero() and not lower.count_nonzero():
            raise InputError("the graph has no edges; check its adjacency matrix")
        differing = (abs(upper - lower) > rounding.SINGLE * matrix.max()).nonzero()
        if upper.count_nonzero() and lower.count_nonzero() and len(differing[0]):
            fix = "to ignore the edges' directions, give A + A.T"
            raise _asymmetry("the adjacency matrix", differing[0][0], differing[1][0], fix)
        half = upper.maximum(lower)
        self.edges = sparse.csr_array(half + half.T)
        self.lengths = lengths
        self.node_names = names
        self.features = None if features is None else node_features(features, len(self), names)

    def with_features(self, features: Any) -> "Graph":
        """The same graph, mesh or distances with these `features`."""
        graph = copy.copy(self)
        graph.features = None if features is None else node_features(features, len(self), self.node_names)
        return graph

    def features_shared_with(self, other: "Graph") -> tuple[np.ndarray, np.ndarray]:
        """Each graph's values in the columns that both have, which may be none."""
        if self.features is not None and other.features is not None:
            ours, theirs = self.features, other.features
            if not any(isinstance(table.columns, pd.RangeIndex) for table in (ours, theirs)):
                common = ours.columns.drop_duplicates(keep=False).intersection(
                    theirs.columns.drop_duplicates(keep=False)
                )
                return ours[common].to_numpy(), theirs[common].to_numpy()
            if ours.shape[1] == theirs.shape[1]:
                return ours.to_numpy(), theirs.to_numpy()
        return np.zeros((len(self), 0)), np.zeros((len(other), 0))

    @classmethod
    def from_edges(cls, edges: Any, lengths: bool = False, nodes: Any = None, features: Any = None) -> "Graph":
        """From rows of (node, node), or (node, node, weight). An edge may be listed in either direction, or both.

        A DataFrame's columns go by their names, such as source, target and weight, and others are left out.
        The nodes are numbered in sorted order, so that nodes from 0 on keep their numbers. `nodes` gives another
        order, and may add nodes without edges.
        """
        check_flag("lengths", lengths)
        table = edge_table(edges, lengths)
        if table.empty:
            raise InputError("the graph has no edges; check its list of edges")
        if table.isna().any(axis=None):
            raise InputError(
                f"edge {table.isna().any(axis=1).argmax()} (from 0) lacks a node or its weight; correct it"
            )
        ends, names = _numbered(table, nodes)
        weights = table.iloc[:, 2] if table.shape[1] == 3 else np.ones(len(table))
        graph = cls(_edge_matrix(np.sort(ends, axis=0), weights, len(names), lengths), lengths)
        graph.node_names = names
        return graph.with_features(features)

    @classmethod
    def from_distances(cls, distances: Any, features: Any = None) -> "Graph":
        """From a symmetric matrix with zeros on its diagonal. Infinity is between nodes that nothing connects.

        Half of it is enough: a NaN takes the value across the diagonal.
        """
        name = "the distance matrix"
        distances = to_host(distances)
        if sparse.issparse(distances):
            raise InputError(f"{name} must be dense; for the lengths of some edges, use Graph(matrix, lengths=True)")
        matrix, names = _square(distances, name, MOST_DISTANCE_ROWS)
        matrix = np.where(np.isnan(matrix), matrix.T, matrix)
        np.fill_diagonal(matrix, np.nan_to_num(matrix.diagonal(), posinf=np.inf))
        for row, column in np.argwhere(np.isnan(matrix))[:1]:
            raise InputError(f"{name} has NaN on both sides, as at row {row}, column {column} (from 0); fill it in")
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
        return graph.with_features(features)

    @classmethod
    def from_mesh(cls, vertices: Any, faces: Any, features: Any = None) -> "Graph":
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
        ends = _mesh_edges(points, triangles)
        lengths = np.linalg.norm(points[ends[0]] - points[ends[1]], axis=1)
        graph = cls(_edge_matrix(ends, lengths, len(points), lengths=True), lengths=True)
        graph.vertices = points
        graph.faces = triangles
        return graph.with_features(features)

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
        if self.features is not None:
            shape += repr(self.features.columns.tolist()).encode() + self.features.to_numpy().tobytes()
        digest = hashlib.sha256(f"{self.fingerprint} {self.lengths} {names}".encode() + shape).hexdigest()
        return f"Graph({len(self)} nodes, {digest[:16]})"

    def distances_from(self, nodes: Any) -> np.ndarray:
        """`[len(nodes), all nodes]`, along the shortest paths; infinite where there is none."""
        if self.distances is not None:
            return self.distances[nodes]
        return shortest_paths(self.edges, nodes, directed=True, unweighted=not self.lengths)

    @cached_property
    def fingerprint(self) -> str:
        """The same for the same nodes in the same order, to the precision of float32."""
        if self.edges is None:
            return hashlib.sha256(np.asarray(self.distances, np.float32).tobytes()).hexdigest()
        edges = self.edges.sorted_indices()
        parts = edges.indptr.astype(np.int64), edges.indices.astype(np.int64), edges.data.astype(np.float32)
        return hashlib.sha256(b"".join(part.tobytes() for part in parts)).hexdigest()
