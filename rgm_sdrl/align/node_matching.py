"""Matches the nodes of two networks by their edges, from a map between their coordinates.

Coordinates place a node only roughly. Its neighbours' partners then say which node it is.
"""

from typing import NamedTuple

import numpy as np
import torch
from scipy import sparse

from rgm_sdrl.align.matching import cheapest_partners, completed, distinct_pairs
from rgm_sdrl.graphs import Graph
from rgm_sdrl.measures.transport import LARGEST_EXPONENT, sinkhorn_scalings
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem

#: The scores of all pairs of nodes are a dense matrix.
MOST_NODES = 5000
#: The blur of the first soft matching, in units of a row's distance to its tenth nearest.
_FIRST_BLUR = 0.25
_BLUR_NEIGHBOUR = 10
#: The matching sharpens round by round (graduated assignment), as a shared edge comes to count this much.
_SHARPNESS = np.geomspace(1, 6, 20).tolist()
#: A start that is sharp already would be blurred by the first rounds.
_LAST_SHARPNESS = _SHARPNESS[-3:]
_SINKHORN_ITERATIONS = 15
_HARD_ROUNDS = 5
_TRIED_MAPS = 3
#: A node's profile is the logarithm of its number of walks, of each length up to this. Profiles this far apart differ.
_LONGEST_WALK = 3
_PROFILE_BLUR = 0.02


class NodeMatching(NamedTuple):
    #: For each node of X its partner in Y, or -1 if Y has too few.
    partners: np.ndarray
    #: The share of the edges of the sparser network that the matching keeps.
    overlap: float


def _strengths(graph: Graph) -> sparse.csr_array:
    assert graph.edges is not None
    return (graph.edges / graph.edges.data.mean()).astype(np.float32)


def _softened(scores: np.ndarray) -> np.ndarray:
    """A matching in which each node of the smaller network has a mass of 1."""
    kernel = torch.from_numpy(scores - scores.max(1, keepdims=True)).clamp_(min=-LARGEST_EXPONENT).exp_()
    rows, columns = sinkhorn_scalings(kernel, _SINKHORN_ITERATIONS)
    soft = kernel.mul_(rows).mul_(columns.T)
    return (soft * (min(soft.shape) / soft.sum())).numpy()


def _pinned(soft: np.ndarray, known: np.ndarray) -> np.ndarray:
    """In place: the nodes of a known pair get all of each other's mass."""
    rows, columns = distinct_pairs(known)
    soft[rows] = 0
    soft[:, columns] = 0
    soft[rows, columns] = 1
    return soft


def _hardened(scores: np.ndarray, known: np.ndarray) -> np.ndarray:
    return completed(known, scores.shape[1], lambda rows, columns: cheapest_partners(-scores[np.ix_(rows, columns)]))


def _refined(
    a: sparse.csr_array, b: sparse.csr_array, soft: np.ndarray, known: np.ndarray, schedule: list[float] = _SHARPNESS
) -> NodeMatching:
    soft = _pinned(soft, known)
    for sharpness in tracked(schedule, "matching edges"):
        soft = _pinned(_softened(sharpness * (a @ soft @ b)), known)
    scores = a @ soft @ b
    best = NodeMatching(np.zeros(0, int), -1.0)
    for _ in range(_HARD_ROUNDS):
        partners = _hardened(scores, known)
        rows = np.flatnonzero(partners >= 0)
        columns = partners[rows]
        overlap = (a[rows][:, rows] > 0).multiply(b[columns][:, columns] > 0).sum() / min(a.nnz, b.nnz)
        if overlap <= best.overlap:
            break
        best = NodeMatching(partners, float(overlap))
        scores = (a[:, rows] @ b[columns]).toarray() + 1e-3 * soft
    return best


@torch.no_grad()
def _by_coordinates(maps: MapPair, problem: Problem) -> np.ndarray:
    x = problem.x.points
    y = problem.y.points
    squares = torch.cdist(maps.forward(x[None])[0], y) ** 2 + torch.cdist(x, maps.backward(y[None])[0]) ** 2
    squares = squares.nan_to_num(1e6)
    typical = squares.kthvalue(min(_BLUR_NEIGHBOUR, len(y)), 1)[0].median().clamp_min(1e-12)
    return _softened((-squares / (_FIRST_BLUR * typical)).numpy())


def _profiles(strengths: sparse.csr_array) -> torch.Tensor:
    walks = [np.ones(strengths.shape[0])]
    for _ in range(_LONGEST_WALK):
        walks.append(strengths @ walks[-1])
    return torch.from_numpy(np.log1p(np.column_stack(walks))).float()


def _matched_by_profiles(a: sparse.csr_array, b: sparse.csr_array, known: np.ndarray) -> NodeMatching:
    """Coordinates can swap two like branches of a network. In a near copy, the bare edges tell those apart."""
    a = a.sign()
    b = b.sign()
    soft = _softened((-torch.cdist(_profiles(a), _profiles(b)) / _PROFILE_BLUR).numpy())
    return _refined(a, b, soft, known, _LAST_SHARPNESS)


def match_nodes(
    candidates: list[MapPair], problem: Problem, X: Graph, Y: Graph, known: np.ndarray
) -> list[NodeMatching]:
    """From each of the first few candidates, and from the nodes' profiles; the best first.

    `known` has the partner that each node of X must keep, or -1.
    """
    a = _strengths(X)
    b = _strengths(Y)
    found = [_refined(a, b, _by_coordinates(maps, problem), known) for maps in candidates[:_TRIED_MAPS]]
    found.append(_matched_by_profiles(a, b, known))
    return sorted(found, key=lambda matching: -matching.overlap)


def null_overlap(X: Graph, Y: Graph) -> float:
    """What is reached when Y's edges are dealt out anew, with each node keeping about its degree."""
    a = _strengths(X)
    ends = sparse.triu(_strengths(Y)).tocoo()
    stubs = np.random.default_rng(0).permutation(np.concatenate([ends.row, ends.col])).reshape(2, -1)
    dealt = sparse.csr_array((np.ones(stubs.shape[1], np.float32), tuple(stubs)), ends.shape)
    b = sparse.csr_array(dealt.maximum(dealt.T) > 0, dtype=np.float32)
    uniform = _softened(np.zeros((len(X), len(Y)), np.float32))
    return _refined(a, b, uniform, known=np.full(len(X), -1)).overlap
