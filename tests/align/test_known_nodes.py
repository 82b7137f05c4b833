"""Known pairs of nodes are kept, and guide the match of the others."""

import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgm_sdrl import Graph, load
from rgm_sdrl.align.matching import cheapest_partners, completed
from tests.align.starts import choosing_among

pytestmark = pytest.mark.filterwarnings("ignore::rgm_sdrl.errors.AmbiguousAlignmentWarning")


def renumbered(network, lengths=False):
    order = np.random.default_rng(0).permutation(len(network))
    edges = np.array(network.edges)
    return Graph.from_edges(edges, lengths), Graph.from_edges(order[edges], lengths), order


@pytest.mark.parametrize("count", [8, 24])
def test_known_leaves_keep_their_partners_and_the_other_nodes_their_edges(count):
    """The edges alone cannot tell one leaf of a parent from another."""
    tree = nx.barabasi_albert_graph(50, 1, seed=0)
    x, y, order = renumbered(tree)
    leaves = [node for node in tree if tree.degree[node] == 1][:count]
    aligner = choosing_among().fit(x, y, pairs=[(leaf, order[leaf]) for leaf in leaves])
    for one_to_one in (False, True):
        partners = aligner.match(x, y, one_to_one)
        assert (partners[leaves] == order[leaves]).all()
        assert all(y.edges[partners[first], partners[second]] for first, second in tree.edges)


@pytest.mark.parametrize("lengths", [False, True])
def test_pairs_are_kept_against_the_geometry_and_one_to_one_uses_no_node_twice(lengths, tmp_path):
    x, y, _ = renumbered(nx.barabasi_albert_graph(30, 2, seed=0), lengths)
    choosing_among().fit(x, y, pairs=[(0, 5), (1, 9), (2, 9)]).save(tmp_path / "model")
    aligner = load(tmp_path / "model")
    assert aligner.match(x, y)[:3].tolist() == [5, 9, 9]
    partners = aligner.match(x, y, one_to_one=True)
    assert partners[:2].tolist() == [5, 9] and sorted(partners) == list(range(30))


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 5))
def test_a_completed_matching_is_the_cheapest_that_keeps_the_known_pair(seed, rows, columns):
    costs = np.random.default_rng(seed).random((rows, columns))
    known = np.r_[columns - 1, np.full(rows - 1, -1)]
    partners = completed(known, columns, lambda i, j: cheapest_partners(costs[np.ix_(i, j)]))

    def total(matching):
        return sum(costs[row, column] for row, column in enumerate(matching) if column >= 0)

    choices = [*range(columns), *[-1] * (rows - columns)]
    allowed = [matching for matching in itertools.permutations(choices, rows) if matching[0] == columns - 1]
    assert tuple(partners) in allowed and total(partners) == pytest.approx(min(map(total, allowed)))
