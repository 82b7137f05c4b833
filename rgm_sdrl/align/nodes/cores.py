"""Matches the cores of two networks, which are their best connected nodes, by graduated assignment.

It weighs every pair of nodes, and so needs no sure pair to start from. A small network is all core.
"""

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.align.geometry import joint_costs
from rgm_sdrl.align.matching import cheapest_partners, completed, distinct_pairs
from rgm_sdrl.align.nodes.networks import Side
from rgm_sdrl.measures.transport import gibbs_kernel, sinkhorn_scalings
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rows import NEIGHBOURS

CORE_NODES = 1200
#: The blur of the first soft matching, in units of a node's cost to its tenth nearest.
_FIRST_BLUR = 0.25
#: The matching sharpens round by round, as a shared edge comes to count this much.
_SHARPNESS = np.geomspace(1, 6, 20).tolist()
_HARD_ROUNDS = 2
_SINKHORN_ITERATIONS = 15


def _softened(scores: np.ndarray) -> np.ndarray:
    """A matching in which each node of the smaller core has a mass of 1."""
    kernel = gibbs_kernel(torch.from_numpy(scores - scores.max(1, keepdims=True)))
    rows, columns = sinkhorn_scalings(kernel, _SINKHORN_ITERATIONS)
    soft = kernel.mul_(rows).mul_(columns.T)
    return soft.mul_(min(soft.shape) / soft.sum()).numpy()


class Cores:
    def __init__(self, x: Side, y: Side, known: np.ndarray) -> None:
        """`known` has the partner that each node of x must keep, or -1."""
        self.x = x
        self.y = y
        self.known = known
        self.rows, self.columns = (np.sort(np.argsort(-side.degrees, kind="stable")[:CORE_NODES]) for side in (x, y))

    def costs_by_maps(self, maps: MapPair, problem: Problem) -> Tensor:
        x = problem.x.points[self.rows]
        y = problem.y.points[self.columns]
        return joint_costs(maps.forward, maps.backward, x, y).nan_to_num(1e6)

    def costs_by_features(self) -> Tensor:
        x = torch.from_numpy(self.x.features[self.rows]).float()
        y = torch.from_numpy(self.y.features[self.columns]).float()
        centre, spreads = x.mean(0), x.std(0).clamp_min(1e-12)
        return torch.cdist((x - centre) / spreads, (y - centre) / spreads)

    def seeds(self, costs: Tensor) -> np.ndarray:
        """For each node of x its partner or -1, from the costs of matching the cores' nodes."""
        a = self.x.strengths[self.rows][:, self.rows]
        b = self.y.strengths[self.columns][:, self.columns]
        places = np.full(len(self.y) + 1, -1)  # the last stands for no partner
        places[self.columns] = np.arange(len(self.columns))
        pinned_rows, pinned_columns = distinct_pairs(places[self.known[self.rows]])

        typical = costs.kthvalue(min(NEIGHBOURS, costs.shape[1]), 1)[0].median().clamp_min(1e-6)
        scores = (-costs / (_FIRST_BLUR * typical)).numpy()
        for sharpness in tracked(_SHARPNESS, "matching the cores"):
            soft = _softened(scores)
            soft[pinned_rows] = 0
            soft[:, pinned_columns] = 0
            soft[pinned_rows, pinned_columns] = 1
            scores = sharpness * (a @ soft @ b)

        for _ in range(_HARD_ROUNDS):
            rows, columns = distinct_pairs(cheapest_partners(-scores))
            scores = (a[:, rows] @ b[columns]).toarray() + 1e-3 * soft

        def match(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
            in_x, in_y = np.isin(rows, self.rows), np.isin(columns, self.columns)
            free = np.ix_(self.rows.searchsorted(rows[in_x]), places[columns[in_y]])
            partners = np.full(len(rows), -1)
            partners[in_x] = np.append(np.flatnonzero(in_y), -1)[cheapest_partners(-scores[free])]
            return partners

        return completed(self.known, len(self.y), match)
