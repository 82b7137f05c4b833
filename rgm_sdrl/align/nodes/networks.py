"""Two networks, and what tells one node from another."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from rgm_sdrl.graphs import Graph

#: A node's profile is the logarithm of its number of walks, of each length up to this.
_LONGEST_WALK = 3


@dataclass
class Side:
    #: With a mean of 1.
    strengths: sparse.csr_array
    #: Those that the other network has too, or no columns.
    features: np.ndarray

    @cached_property
    def edges(self) -> sparse.csr_array:
        return self.strengths.sign()

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.diff(self.strengths.indptr)

    def __len__(self) -> int:
        return len(self.degrees)

    @cached_property
    def profiles(self) -> np.ndarray:
        walks = [np.ones(len(self))]
        for _ in range(_LONGEST_WALK):
            walks.append(self.edges @ walks[-1])
        return np.log1p(walks[1:]).T

    def profiled(self) -> "Side":
        """With the profiles among the features. They tell nodes apart in a near copy, and mislead elsewhere."""
        return replace(self, features=np.hstack([self.profiles, self.features]))

    def rewired(self) -> "Side":
        """With the edges dealt out anew, so that each node keeps about its degree."""
        ends = sparse.triu(self.edges).tocoo()
        stubs = np.random.default_rng(0).permutation(np.concatenate([ends.row, ends.col])).reshape(2, -1)
        dealt = sparse.csr_array((np.ones(stubs.shape[1], np.float32), tuple(stubs)), ends.shape)
        return replace(self, strengths=sparse.csr_array(dealt + dealt.T).sign())


def sides_of(X: Graph, Y: Graph) -> list[Side]:
    sides = []
    for graph, features in zip((X, Y), X.features_shared_with(Y)):
        assert graph.edges is not None
        sides.append(Side((graph.edges / graph.edges.data.mean()).astype(np.float32), features))
    return sides


def overlap(x: Side, y: Side, partners: np.ndarray) -> float:
    """The share of the sparser network's edges that a matching keeps. A node without a partner has -1."""
    rows = np.flatnonzero(partners >= 0)
    columns = partners[rows]
    kept = x.edges[rows][:, rows].multiply(y.edges[columns][:, columns]).count_nonzero()
    return kept / min(x.edges.nnz, y.edges.nnz)
