"""Matchings that grow along the edges, and the features of nodes."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import Graph
from rgm_sdrl.align.nodes import cores
from rgm_sdrl.align.nodes.growth import grown
from rgm_sdrl.align.nodes.networks import overlap, sides_of
from rgm_sdrl.datasets.pairs import pair
from rgm_sdrl.errors import InputError
from scripts.compare.shapes import noisy_copy
from tests.align.starts import choosing_among, mirror

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")
PATH = [("a", "b"), ("b", "c")]


@given(st.integers(0, 999))
def test_the_overlap_counts_the_edges_that_are_kept(seed):
    g, h = nx.gnm_random_graph(8, 10, seed), nx.gnm_random_graph(9, 14, seed + 1)
    partners = np.random.default_rng(seed).permutation(9)[:8] - 1
    kept = sum(h.has_edge(partners[first], partners[second]) for first, second in g.edges)
    assert overlap(*sides_of(Graph(g), Graph(h)), partners) == pytest.approx(kept / 10)


def test_a_matching_grows_from_a_few_pairs_and_keeps_even_a_false_one():
    x, y, truth = noisy_copy(nx.watts_strogatz_graph(2000, 8, 0.3, 0), 0)
    known = np.where(np.arange(2000) % 20 == 0, truth, -1)
    known[0] = truth[1001]
    partners = grown(*sides_of(x, y), known, known).partners
    assert np.mean(partners == truth) > 0.95 and partners[0] == truth[1001]


def test_a_network_far_larger_than_its_core_is_matched_without_pairs(monkeypatch):
    monkeypatch.setattr(cores, "CORE_NODES", 100)
    x, y, truth = noisy_copy(nx.barabasi_albert_graph(600, 4, 0), 0)
    aligner = choosing_among().fit(x, y)
    assert np.mean(aligner.match(x, y) == truth) > 0.95 and aligner.diagnosis_ == "clear"


def test_features_tell_apart_the_leaves_that_edges_cannot():
    rng = np.random.default_rng(0)
    tree = nx.barabasi_albert_graph(80, 1, 0)
    features = pd.DataFrame(rng.normal(size=(80, 3)), columns=list("abc"))
    order = rng.permutation(80)
    x = Graph(tree, features=features)
    y = Graph.from_edges(order[np.array(tree.edges)], features=(features + 0.01).set_axis(order)[["c", "a"]])
    assert (choosing_among().fit(x, y).match(x, y) == order).all()


def test_features_settle_a_mirror_symmetry_of_distances():
    places = np.linspace(-1, 1, 40)
    line = Graph.from_distances(np.abs(places[:, None] - places), features=places**3)
    flipped = line.with_features(-(places**3))
    aligner = choosing_among(*(mirror(a, b) for a in (1, -1) for b in (1, -1))).fit(line, flipped)
    assert aligner.match(line, flipped).tolist() == list(range(40))[::-1] and repr(line) != repr(flipped)


@pytest.mark.parametrize(
    ("features", "words"),
    [
        (np.eye(2), "2 rows for 3 nodes"),
        ([[1], [np.nan], [2]], "NaN"),
        (list("xyz"), "table of numbers"),
        (np.ones((3, 2)), "the same features"),
        (pd.Series([1, 2, 3], list("abd")), "no row for the node 'c'"),
        (pd.Series([1, 2, 3], list("abb")), "two rows for 'b'"),
    ],
)
def test_bad_features_are_refused(features, words):
    with pytest.raises(InputError, match=words):
        Graph.from_edges(PATH, features=features)


@pytest.mark.parametrize("nodes", [["a", "b", "c", "z"], [7, 10, 32, 5]])
def test_a_file_of_features_goes_by_the_nodes_names(nodes, tmp_path):
    edges, features = tmp_path / "edges.csv", tmp_path / "features.csv"
    pd.DataFrame({"source": nodes[:2], "target": nodes[1:3]}).to_csv(edges, index=False)
    table = pd.DataFrame({"node": nodes, "age": [1.5, 2.5, 3.5, 9.5]})
    table[::-1].to_csv(features, index=False)
    data = pair(edges, edges, form="edges", features_x=features)
    assert data.x.features["age"].tolist() == [1.5, 2.5, 3.5] and data.y.features is None
    with pytest.raises(InputError, match="nodes of a graph"):
        pair(features, features, ignore="node", features_x=features)
    table.assign(note="new").to_csv(features, index=False)
    with pytest.raises(InputError, match=r"'note' .* delete the column"):
        pair(edges, edges, form="edges", features_x=features)
    table[1:].to_csv(features, index=False)
    with pytest.raises(InputError, match="no row for the node"):
        pair(edges, edges, form="edges", features_y=features)


def test_a_matching_that_slips_along_a_lattice_is_doubted_though_it_keeps_most_edges():
    x, y, truth = noisy_copy(nx.watts_strogatz_graph(1500, 8, 0.02, 0), 0)
    aligner = choosing_among().fit(x, y, pairs=[(node, truth[node]) for node in (0, 1, 700)])
    assert np.mean(aligner.match(x, y) == truth) < 0.6 and aligner.diagnosis_.evidence["edge_overlap"] > 0.6
    assert aligner.diagnosis_ == "ambiguous" and "second try" in aligner.diagnosis_.reason
