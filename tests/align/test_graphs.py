import networkx as nx
import numpy as np
import pandas as pd
import pytest
import torch
import trimesh
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist, pdist

from rgm_sdrl import Graph, RGMAligner, Trainer, load
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.graphs import read_graph
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.graphs.scaling import coordinates

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


def brief(**options):
    return RGMAligner(**{"n_init": 2, "trainer": Trainer(steps=10), "random_state": 0} | options)


def network(seed=0):
    """Three parts that nothing connects, one of them a lone node."""
    parts = nx.barabasi_albert_graph(120, 3, seed=seed), nx.gnm_random_graph(20, 60, seed=seed), nx.empty_graph(1)
    return nx.to_numpy_array(nx.disjoint_union_all(parts))


def bust(bend=0.0):
    """A mesh that is its own mirror image across y = 0, with a head and a nose to tell its other ways apart."""
    sphere = trimesh.creation.icosphere(3)
    x, _, z = sphere.vertices.T
    radius = 1 + 1.2 * np.exp(-8 * (1 - z)) + 0.8 * np.exp(-10 * (1 - x))
    vertices = sphere.vertices * radius[:, None] * [1, 0.7, 1.4]
    vertices[:, 1] += bend * vertices[:, 2] ** 2
    return vertices, np.array(sphere.faces)


@given(st.integers(0, 999), st.integers(1, 4))
def test_the_coordinates_of_euclidean_distances_have_those_distances(seed, width):
    points = np.random.default_rng(seed).normal(size=(12, width))
    found = coordinates(Graph.from_distances(cdist(points, points)))
    assert found.shape == points.shape
    np.testing.assert_allclose(pdist(found), pdist(points), atol=1e-8)


@given(st.integers(0, 999), st.booleans())
def test_every_way_to_give_a_graph_has_the_shortest_paths_of_networkx(seed, lengths):
    graph = nx.gnm_random_graph(9, 12, seed=seed)
    graph.add_edges_from(nx.path_graph(9).edges)
    nx.set_edge_attributes(graph, {edge: 1 + (seed + sum(edge)) % 4 for edge in graph.edges}, "weight")
    expected = nx.floyd_warshall_numpy(graph, weight="weight" if lengths else None)
    matrix = nx.to_numpy_array(graph)
    edges = list(graph.edges(data="weight"))
    tensor = torch.tensor(matrix, requires_grad=True)
    forms = [graph, matrix, np.tril(matrix), sparse.csr_matrix(matrix), tensor, tensor.to_sparse(), tensor.bfloat16()]
    both_ways = edges + [(second, first, weight) for first, second, weight in edges]
    for found in [*(Graph(form, lengths) for form in forms), Graph.from_edges(both_ways, lengths)]:
        np.testing.assert_allclose(found.distances_from(np.arange(9)), expected)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Graph(np.ones((5, 2))), "must be square.*from_edges"),
        (lambda: Graph(np.eye(4)), "no edges"),
        (lambda: Graph(-np.ones((4, 4))), "negative"),
        (lambda: Graph(np.full((4, 4), np.nan)), "NaN"),
        (lambda: Graph([[0, 1, 0], [0, 0, 1], [1, 0, 0]]), r"not symmetric.*A \+ A.T"),
        (lambda: Graph([["a"] * 3] * 3), "holds no text"),
        (lambda: Graph(sparse.coo_array((10**6, 10**6))), "above the limit"),
        (lambda: Graph.from_distances(np.ones((4, 4))), "zeros on its diagonal"),
        (lambda: Graph.from_distances(torch.ones(4, 4).to_sparse()), "must be dense"),
        (lambda: Graph.from_distances(np.triu(np.ones((4, 4)), 1)), "not symmetric"),
        (lambda: Graph.from_edges([("a", "b"), ("b", None)]), "edge 1 .* lacks a node"),
        (lambda: Graph.from_mesh(np.eye(3), [[1, 2, 3]]), "number them from 0"),
        (lambda: Graph.from_mesh(np.eye(4)[:, :3], [[0, 1, 2, 3]]), "must be triangles"),
        (lambda: brief(preprocess="rows").fit(Graph(network()), Graph(network())), "has no rows"),
    ],
)
def test_a_malformed_graph_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()


def test_a_disconnected_network_is_matched_node_for_node_and_saved(tmp_path):
    order = np.random.default_rng(0).permutation(141)
    noisy = np.maximum(
        network(), nx.to_numpy_array(nx.disjoint_union(nx.gnm_random_graph(120, 15, 1), nx.empty_graph(21)))
    )
    g, h = Graph(network()), Graph(noisy[order][:, order])
    brief().fit(g, h).save(tmp_path / "model")
    aligner = load(tmp_path / "model")
    partners = aligner.match(g, h, one_to_one=True)
    assert sorted(partners) == list(range(141)) and np.mean(order[partners] == range(141)) > 0.95
    assert aligner.diagnosis_ == "clear" and aligner.preprocess_ == "geodesic"
    with pytest.raises(InputError, match="must be the Graph that was fitted"):
        aligner.match(h, g)


def test_a_copy_with_like_branches_and_no_weights_keeps_every_edge():
    novel = nx.les_miserables_graph()
    x, y = Graph(novel), Graph.from_edges(np.random.default_rng(1).permutation(list(novel.edges)))
    partners = dict(zip(x.node_names, y.node_names[brief().fit(x, y).match(x, y, one_to_one=True)]))
    assert all(novel.has_edge(partners[a], partners[b]) for a, b in novel.edges)


def test_unrelated_networks_are_not_clear():
    assert brief().fit(Graph(network(0)), Graph(network(1))).diagnosis_ != "clear"


@pytest.mark.slow
@pytest.mark.parametrize(("mirrored", "inside_out"), [(False, False), (True, False), (False, True)])
def test_a_mesh_keeps_its_left_and_right(mirrored, inside_out):
    """In a mirrored copy each vertex's distances are the same, but its true partner is on the other side."""
    vertices, faces = bust()
    bent = bust(0.05)[0] * [1, -1 if mirrored else 1, 1]
    order = np.random.default_rng(0).permutation(len(vertices))
    g = Graph.from_mesh(vertices, faces)
    h = Graph.from_mesh(bent[order], np.argsort(order)[faces[:, ::-1] if inside_out else faces])
    aligner = brief().fit(g, h)
    expected = vertices * [1, -1 if mirrored else 1, 1]
    assert np.median(np.linalg.norm(vertices[order[aligner.match(g, h)]] - expected, axis=1)) < 0.2
    np.testing.assert_array_equal(aligner.transform(g), bent[order][aligner.match(g, h)])


def test_distances_are_aligned_with_points():
    points = np.random.default_rng(0).gamma([2, 4, 8], size=(150, 3))
    graph = Graph.from_distances(pd.DataFrame(cdist(points, points)).rename(index=str, columns=str))
    np.testing.assert_allclose(brief().fit(graph, points[::-1]).transform(graph), points, atol=0.01)


@pytest.mark.slow
def test_a_file_of_distances_is_aligned_with_one_of_points(command, no_figures):
    points = np.random.default_rng(0).gamma([2, 4, 8], size=(60, 3))
    np.savetxt("d.csv", cdist(points, points), delimiter=",")
    pd.DataFrame(points, columns=list("abc")).to_csv("p.csv", index=False)
    line = "dataset=pair dataset.x=d.csv dataset.y=p.csv dataset.partners=rows method.n_init=2 trainer.steps=10"
    assert command(line, "dataset.form=distances").refused("[distances,null]")
    assert "diagnosis clear" in command(line, "dataset.form=[distances,null]").out


@pytest.mark.parametrize("columns", ["source target weight", "weight source target", "note target weight source"])
def test_an_edge_lists_columns_are_found_by_name(columns, tmp_path):
    edges = pd.DataFrame({"source": [0, 1], "target": [1, 2], "weight": [5, 7], "note": ["old", "new"]})
    edges[columns.split()].to_csv(tmp_path / "edges.csv", index=False)
    graph = read_graph(tmp_path / "edges.csv", "edges", False, ReadOptions())
    assert graph.edges.toarray().tolist() == [[0, 5, 0], [5, 0, 7], [0, 7, 0]]


def test_a_blank_column_of_weights_is_no_weights_and_no_lengths(tmp_path):
    (tmp_path / "edges.csv").write_text("source,target,weight\n0,1,\n1,2,\n")
    graph = read_graph(tmp_path / "edges.csv", "edges", False, ReadOptions())
    assert graph.edges.toarray().tolist() == [[0, 1, 0], [1, 0, 1], [0, 1, 0]]
    with pytest.raises(InputError, match="weight"):
        read_graph(tmp_path / "edges.csv", "edges", True, ReadOptions())


@pytest.mark.slow
def test_edge_lists_are_matched_by_the_command(command, no_figures):
    edges = pd.DataFrame(nx.barabasi_albert_graph(80, 3, seed=0).edges, columns=["source", "target"]).map("n{}".format)
    edges.to_csv("x.csv", index=False)
    edges.map(lambda name: f"m{int(name[1:]) * 7 % 80}").to_csv("y.txt", sep=" ", index=False, header=False)
    line = "dataset=pair dataset.x=x.csv dataset.y=y.txt method.n_init=2 trainer.steps=10"
    run = command(line, "dataset.form=edges").folder
    command(f"match {run} x.csv y.txt --one-to-one -o out.csv")
    out = pd.read_csv("out.csv")
    assert len(out) == 80 and out["match"].eq(out["node"].map(lambda name: f"m{int(name[1:]) * 7 % 80}")).mean() > 0.95
    assert command(line, "dataset.form=edgse").refused("one of edges")


@pytest.mark.parametrize("suffix", ["obj", "off", "ply", "stl"])
def test_mesh_files_are_read(suffix, tmp_path):
    from rgm_sdrl.files.graphs import read_graph
    from rgm_sdrl.files.options import ReadOptions

    vertices, faces = bust()
    path = tmp_path / f"bust.{suffix}"
    trimesh.Trimesh(vertices, faces, process=False).export(path)
    mesh = read_graph(path, None, False, ReadOptions())
    assert len(mesh) == len(vertices)
    np.testing.assert_allclose(mesh.vertices[mesh.faces], vertices[faces], atol=1e-6)
    assert suffix == "stl" or np.array_equal(mesh.faces, faces)
    path.write_bytes(path.read_bytes()[:30])
    with pytest.raises(InputError, match="export"):
        read_graph(path, None, False, ReadOptions())
