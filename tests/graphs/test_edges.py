"""Edges as Python gives them. NetworkX's own shortest paths are the oracle."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial.distance import cdist

from rgm_sdrl import Graph
from rgm_sdrl.errors import InputError
from rgm_sdrl.graphs.neighbours import geodesics
from rgm_sdrl.graphs.scaling import coordinates

PATH = pd.DataFrame({"source": [0, 1, 2], "target": [1, 2, 3]})
NODES = st.integers(0, 5)


def strengths(graph):
    return graph.edges.diagonal(1).tolist()


@given(st.lists(st.tuples(NODES, NODES, st.integers(0, 9)), max_size=12))
def test_the_shortest_of_parallel_roads_counts_even_at_length_zero(extra):
    edges = [*((node, node + 1, 5) for node in range(5)), *extra]
    roads = nx.MultiGraph()
    roads.add_weighted_edges_from(edges)
    lengths = dict(nx.all_pairs_dijkstra_path_length(roads))
    expected = [[lengths[start][end] for end in range(6)] for start in range(6)]
    forms = [edges, roads.edges, roads.edges(data=True), nx.to_pandas_edgelist(roads, edge_key="key")]
    for graph in [Graph(roads, lengths=True), *(Graph.from_edges(form, lengths=True) for form in forms)]:
        np.testing.assert_allclose(graph.distances_from(range(6)), expected, atol=1e-6)


def test_a_multigraphs_keys_are_no_weights():
    path = nx.MultiGraph([(0, 1), (1, 2), (1, 2), (2, 3)])
    assert strengths(Graph.from_edges(path.edges)) == [1, 1, 1]
    assert strengths(Graph.from_edges(nx.to_pandas_edgelist(path, edge_key="key"))) == [1, 1, 1]
    with pytest.raises(InputError, match="keys"):
        Graph.from_edges(list(path.edges))


@pytest.mark.parametrize(
    "names", [("weight", "source", "target"), ("km", "From", "To"), ("Weight", "left", "right")], ids=str
)
def test_a_dataframes_columns_go_by_their_names(names):
    edges = pd.DataFrame(dict(zip(names, ([5, 7, 9], PATH["source"], PATH["target"]))))
    assert strengths(Graph.from_edges(edges)) == [5, 7, 9]


def test_a_third_column_with_fractions_leaves_no_doubt_about_the_nodes():
    assert strengths(Graph.from_edges(pd.DataFrame({"a": [0, 1, 2], "b": [1, 2, 3], "km": [1.5, 2, 3]}))) == [1.5, 2, 3]


def test_row_numbers_that_pandas_has_read_back_are_no_nodes():
    edges = pd.DataFrame({"Unnamed: 0": [7, 8, 9], "V1": PATH["source"], "V2": PATH["target"]})
    assert Graph.from_edges(edges).node_names.tolist() == [0, 1, 2, 3]


def test_nodes_may_be_given_with_their_order():
    graph = Graph.from_edges([("b", "a")], nodes=["b", "lone", "a"])
    assert graph.distances_from([0]).tolist() == [[0, np.inf, 1]]


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Graph.from_edges(PATH.assign(km=2, minutes=3), lengths=True), "which of the columns"),
        (lambda: Graph.from_edges(pd.DataFrame({"score": [0.5, 0.7], "a": [0, 1], "b": [1, 2]})), "fractions"),
        (lambda: Graph.from_edges(PATH, nodes=[0, 1, 2]), "node .*3.*, which nodes lacks"),
        (lambda: Graph(nx.Graph([(0, 1, {"length": 4}), (1, 2, {"length": 5})]), lengths=True), "no attribute"),
        (lambda: Graph(nx.DiGraph([(0, 1), (1, 2), (2, 0)])), "not symmetric"),
        (lambda: Graph(nx.empty_graph(4)), "no edges"),
        (lambda: Graph.from_distances([[0, 1, np.nan], [1, 0, 1], [np.nan, 1, 0]]), "both sides"),
    ],
)
def test_doubt_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()


@given(st.integers(0, 999), st.integers(-1, 0), st.booleans())
def test_half_of_a_distance_matrix_gives_the_whole(seed, diagonal, upper):
    points = np.random.default_rng(seed).normal(size=(6, 2))
    whole = cdist(points, points)
    half = np.where(np.tri(6, k=diagonal, dtype=bool), whole, np.nan)
    np.testing.assert_array_equal(Graph.from_distances(half.T if upper else half).distances, whole)


def test_scipys_graph_routines_get_32_bit_indices(monkeypatch):
    """Before SciPy 1.15 they refuse any others."""
    seen = set()

    def recording(routine):
        def call(edges, *arguments, **options):
            seen.add((routine.__name__, edges.indices.dtype.name, edges.indptr.dtype.name))
            return routine(edges, *arguments, **options)

        return call

    for name in ("dijkstra", "connected_components"):
        monkeypatch.setattr(csgraph, name, recording(getattr(csgraph, name)))
    points = np.random.default_rng(0).normal(size=(30, 2))
    geodesics(np.vstack([points, points + 50]), join=True).coordinates()
    mesh = Graph.from_mesh(points[:4], [[0, 1, 2], [0, 2, 3]])
    wide = mesh.edges.indices.astype(np.int64), mesh.edges.indptr.astype(np.int64)
    mesh.edges = sparse.csr_array((mesh.edges.data, *wide))
    coordinates(mesh)
    assert seen == {("dijkstra", "int32", "int32"), ("connected_components", "int32", "int32")}
