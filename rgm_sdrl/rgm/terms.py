"""The terms of RGM's loss."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rgm_sdrl.errors import check_number
from rgm_sdrl.measures.costs import Cost
from rgm_sdrl.measures.discrepancies import Discrepancy
from rgm_sdrl.measures.graphs import Graphs, JoinedSample, Pairs
from rgm_sdrl.networks.flow import TriangularFlow
from rgm_sdrl.training.learner import Batch

Map = Callable[[Tensor], Tensor]
PENALTIES = ("joint", "marginal_x", "marginal_y")


class Maps:
    """F and B at work on a batch: `x`, `y`, `fx` and `by` are `[replicas or 1, rows, width]`, in scaled units."""

    def __init__(self, forward: Map, backward: Map, batch: Batch, tile: int | None = None) -> None:
        self.forward, self.backward, self.batch = forward, backward, batch
        weights_x, weights_y, densities = batch.get("weights_x"), batch.get("weights_y"), None
        self.y = batch["y"]
        if isinstance(backward, TriangularFlow):  # F sends B y back to y, so B alone gives both graphs
            self.by, densities = backward.with_density(self.y)
            self.x, self.fx, weights_x = self.by, self.y, weights_y
        else:
            self.x, self.fx, self.by = batch["x"], forward(batch["x"]), backward(self.y)
        self.graphs = Graphs(JoinedSample(self.x, self.fx, weights_x), JoinedSample(self.by, self.y, weights_y), tile)
        self.graphs.log_densities = densities
        self.penalties: Tensor | None = None


@dataclass(frozen=True)
class Term(ABC):
    """A part of the loss. A subclass gives its `name`, and its value for each replica."""

    weight: float

    #: Whether it may be compiled or captured. Each class must say so itself: see `is_static`.
    static: ClassVar[bool] = False

    def __post_init__(self) -> None:
        check_number(f"the weight of {self.name}", self.weight)

    @property
    def name(self) -> str:
        return type(self).__name__

    @abstractmethod
    def __call__(self, maps: Maps) -> Tensor | None:
        """`[replicas]`, or None if the batch lacks what the term needs."""


@dataclass(frozen=True)
class Distortion(Term):
    """mean (c_X(x, B y) - c_Y(F x, y))^2."""

    cost_x: Cost
    cost_y: Cost
    name = "cost"
    static = True

    def __call__(self, maps: Maps) -> Tensor:
        graphs = maps.graphs
        if graphs.prefers_features(sum(graphs.feature_widths(self.cost_x, self.cost_y)) + 1):
            return self._cost_from_features(graphs.forward, graphs.backward)
        return graphs.across.means(self._squared_gaps)[0] / self.cost_x.scale**2

    def _squared_gaps(self, x: Pairs, y: Pairs) -> Sequence[Tensor]:
        """In the units of the unscaled first cost, which spares a pass over each matrix."""
        ratio = self.cost_x.scale / self.cost_y.scale
        gaps = torch.add(x.cost(self.cost_x.unscaled), y.cost(self.cost_y.unscaled), alpha=-ratio)
        return [gaps.sub_(self.cost_x.shift - ratio * self.cost_y.shift).square()]

    def _cost_from_features(self, forward: JoinedSample, backward: JoinedSample) -> Tensor:
        # Each gap is left_i . right_j, so their mean square is the inner product of two second moments.
        cost_x, cost_y = self.cost_x, self.cost_y
        shift = cost_y.shift / cost_y.scale - cost_x.shift / cost_x.scale
        moments = []
        for sample, factors in ((forward, (1 / cost_x.scale, -1 / cost_y.scale, shift)), (backward, (1, 1, 1))):
            parts = cost_x.features(sample.x) * factors[0], cost_y.features(sample.y) * factors[1]
            leading = np.broadcast_shapes(*(part.shape[:-1] for part in parts))  # torch's imports sympy
            features = pad(torch.cat([part.expand(*leading, -1) for part in parts], -1), (0, 1), value=factors[2])
            moments.append(sample.weigh(features).mT @ features)
        return (moments[0] * moments[1]).sum((-2, -1))


@dataclass(frozen=True)
class Penalty(Term):
    """The discrepancy between the two maps' graphs, or between their marginals."""

    discrepancy: Discrepancy
    index: int
    static = True

    @property
    def name(self) -> str:
        return PENALTIES[self.index]

    def __call__(self, maps: Maps) -> Tensor:
        if maps.penalties is None:  # the three share their matrices
            maps.penalties = self.discrepancy.penalties(maps.graphs)
        return maps.penalties[self.index]


@dataclass(frozen=True)
class KnownPairs(Term):
    """How far the maps are from sending each paired row to its partner."""

    name = "pair_error"
    static = True

    def __call__(self, maps: Maps) -> Tensor | None:
        if "paired_x" not in maps.batch:
            return None
        x, y = maps.batch["paired_x"], maps.batch["paired_y"]
        return ((maps.forward(x) - y).square().sum(-1) + (maps.backward(y) - x).square().sum(-1)).mean(-1)


@dataclass(frozen=True)
class RoundTrip(Term):
    """Ours: mean (F(B y) - y)^2 + 0.1 mean (B(F x) - x)^2, over all entries.

    It is zero wherever the binding constraint holds, and unlike an MMD it sees speckle.
    """

    name = "round_trip"
    static = True

    def __call__(self, maps: Maps) -> Tensor:
        trips = (
            (maps.forward(maps.by), maps.y, maps.graphs.backward),
            (maps.backward(maps.fx), maps.x, maps.graphs.forward),
        )
        in_y, in_x = ((back - start).square().mean(-1) @ sample.masses for back, start, sample in trips)
        return in_y + 0.1 * in_x
