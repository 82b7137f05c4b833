"""Grows a matching along the edges, in time and memory that are linear in them.

Each matched pair is a witness for all pairs of its two nodes' neighbours. A round matches every node anew, to the one
with which it shares most witnesses, so an early mistake can be undone.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial import KDTree

from rgm_sdrl.align.matching import distinct_pairs, without_repeats
from rgm_sdrl.align.nodes.networks import Side, overlap
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import BLOCK_ROWS, blocks
from rgm_sdrl.validation.copies import row_codes

#: Two hubs witness very many pairs and say little of each, so a round has this many testimonies for each edge.
_TESTIMONIES_AN_EDGE = 50
#: A candidate with less than this share of its node's best score is dropped.
_CONTENDING = 0.3
#: The weight of the nodes' features, beside the logarithm of their share of witnesses.
_FEATURE_WEIGHT = 0.2
#: A round pairs off the nodes that are each other's best, and then those that are left, so many times.
_PASSES = 3
#: Growth ends after so many rounds in a row that add less than this share to the edges that are kept.
_PATIENCE = 3
_LEAST_GAIN = 0.005
_MOST_ROUNDS = 200


class Matching(NamedTuple):
    #: For each node of X its partner in Y, or -1.
    partners: np.ndarray
    overlap: float


class _Candidates(NamedTuple):
    rows: np.ndarray
    columns: np.ndarray
    scores: np.ndarray

    def where(self, is_kept: np.ndarray) -> "_Candidates":
        return _Candidates(*(part[is_kept] for part in self))


def _best_of(nodes: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """For each candidate, the highest score that its node has."""
    best = np.full(nodes.max(initial=0) + 1, -np.inf, scores.dtype)
    np.maximum.at(best, nodes, scores)
    return best[nodes]


def _witnessed(x: Side, y: Side, rows: np.ndarray, columns: np.ndarray) -> _Candidates:
    """Scored by their common witnesses, over the root of both their degrees."""
    testimonies = x.degrees[rows].astype(float) * y.degrees[columns]
    order = testimonies.argsort(kind="stable")
    heard = order[testimonies[order].cumsum() <= _TESTIMONIES_AN_EDGE * (x.edges.nnz + y.edges.nnz)]
    of_x, of_y = (sparse.diags_array(side.degrees.clip(1) ** np.float32(-0.5)).astype(np.float32) for side in (x, y))
    to_witnesses = of_x @ x.edges[:, rows[heard]]
    from_witnesses = y.edges[columns[heard]] @ of_y
    parts = []
    for block in blocks(len(x), BLOCK_ROWS):
        scores = (to_witnesses[block] @ from_witnesses).tocoo()
        found = _Candidates(scores.row + block.start, scores.col, scores.data)
        parts.append(found.where(found.scores >= _CONTENDING * _best_of(found.rows, found.scores)))
    return _Candidates(*map(np.concatenate, zip(*parts)))


def _likeness(x: Side, y: Side, rows: np.ndarray, columns: np.ndarray, candidates: _Candidates) -> np.ndarray:
    """The log odds that two nodes' features differ as those of the matched pairs do, and not as those of any two.

    So a feature counts only as far as the matching bears it out. Both laws are Cauchy's, which forgives an outlier.
    """
    odds = np.zeros(len(candidates.rows), np.float32)
    for of_x, of_y in zip(x.features.T, y.features.T):
        by_chance = of_x.var() + of_y.var() + (of_x.mean() - of_y.mean()) ** 2
        if by_chance > 0:
            matched = np.clip(np.abs(of_x[rows] - of_y[columns]).mean() ** 2, 1e-4 * by_chance, by_chance)
            squares = np.square(of_x[candidates.rows] - of_y[candidates.columns])
            odds += np.log((squares + by_chance) / (squares + matched))
    return odds


def _greedily(candidates: _Candidates, partners: np.ndarray, columns: int) -> np.ndarray:
    """Adds to `partners`, in each pass, the free nodes that are each other's best."""
    partners = partners.copy()
    for _ in range(_PASSES):
        is_taken = np.zeros(columns, bool)
        is_taken[partners[partners >= 0]] = True
        candidates = candidates.where((partners[candidates.rows] < 0) & ~is_taken[candidates.columns])
        rows, targets, scores = candidates
        is_mutual = (scores == _best_of(rows, scores)) & (scores == _best_of(targets, scores))
        partners[rows[is_mutual]] = targets[is_mutual]
    return partners


def _joined(seeds: np.ndarray, more: np.ndarray) -> np.ndarray:
    return np.where((seeds < 0) & ~np.isin(more, seeds), more, seeds)


def with_lookalikes(x: Side, y: Side, seeds: np.ndarray) -> np.ndarray:
    """Also pairs the other nodes whose profiles are each other's nearest. Few are right, but those are enough."""
    to_y = KDTree(y.profiles).query(x.profiles)[1]
    to_x = KDTree(x.profiles).query(y.profiles)[1]
    return _joined(seeds, np.where(to_x[to_y] == np.arange(len(x)), to_y, -1))


def with_unique_twins(x: Side, y: Side, seeds: np.ndarray) -> np.ndarray:
    """Also pairs the other nodes that have the same profile, where no third node has it."""
    codes_x, codes_y = np.split(row_codes(np.vstack([x.profiles, y.profiles])), [len(x)])
    size = len(x) + len(y)
    is_unique = (np.bincount(codes_x, minlength=size) == 1) & (np.bincount(codes_y, minlength=size) == 1)
    node_of_y = np.zeros(size, int)
    node_of_y[codes_y] = np.arange(len(y))
    return _joined(seeds, np.where(is_unique[codes_x], node_of_y[codes_x], -1))


def grown(x: Side, y: Side, seeds: np.ndarray, known: np.ndarray, lots: int = 0) -> Matching:
    """`seeds` and `known` have a partner or -1 for each node of x, and no partner twice. Only the known ones stay.

    `lots` seeds the drawing of lots between ties.
    """
    rng = np.random.default_rng(lots)
    best = Matching(seeds, overlap(x, y, seeds))
    partners = seeds
    idle_rounds = 0
    for _ in tracked(range(_MOST_ROUNDS), "matching edges"):
        rows, columns = distinct_pairs(partners)
        if not len(rows) or idle_rounds == _PATIENCE:
            break
        candidates = _witnessed(x, y, rows, columns)
        # A tie, as between two like branches, goes to the standing pair, or else by lot.
        noise = 1e-6 * (rng.random(len(candidates.scores)) + (partners[candidates.rows] == candidates.columns))
        scores = np.log(candidates.scores) + _FEATURE_WEIGHT * _likeness(x, y, rows, columns, candidates) + noise
        partners = without_repeats(_greedily(candidates._replace(scores=scores), known, len(y)))
        found = Matching(partners, overlap(x, y, partners))
        idle_rounds = 0 if found.overlap > (1 + _LEAST_GAIN) * best.overlap else idle_rounds + 1
        best = max(found, best, key=lambda matching: matching.overlap)
    return best
