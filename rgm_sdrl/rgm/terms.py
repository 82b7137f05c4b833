"""The terms of RGM's loss (3.5), and ours."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rgm_sdrl.errors import check_number
from rgm_sdrl.measures.costs import Cost
from rgm_sdrl.measures.discrepancies import Discrepancy
from rgm_sdrl.measures.joint_samples import JointSample, JointSamples, Pairs
from rgm_sdrl.measures.pairwise import squared_distances
from rgm_sdrl.measures.transport import entropic_cost
from rgm_sdrl.rgm.maps import Map
from rgm_sdrl.training.learner import Batch

PENALTIES = ("joint", "marginal_x", "marginal_y")


class Maps:
    """F and B at work on a batch: `x`, `y`, `fx` and `by` are `[replicas or 1, rows, width]`, in scaled units."""

    def __init__(self, forward: Map, backward: Map, batch: Batch, tile: int | None = None) -> None:
        self.forward = forward
        self.backward = backward
        self.batch = batch
        self.x = batch["x"]
        self.y = batch["y"]
        self.fx = forward(self.x)
        self.by = backward(self.y)
        self.samples = JointSamples(
            JointSample(self.x, self.fx, batch.get("weights_x")),
            JointSample(self.by, self.y, batch.get("weights_y")),
            tile,
        )
        #: The three penalties share their matrices, so the first to be asked for computes all.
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
        samples = maps.samples
        if samples.prefers_features(sum(samples.feature_widths(self.cost_x, self.cost_y)) + 1):
            return self._from_features(samples.forward, samples.backward)
        return samples.across.means(self._squared_differences)[0] / self.cost_x.scale**2

    def _squared_differences(self, x: Pairs, y: Pairs) -> Sequence[Tensor]:
        """In the units of the unscaled first cost, which spares a pass over each matrix."""
        ratio = self.cost_x.scale / self.cost_y.scale
        differences = torch.add(x.cost(self.cost_x.unscaled), y.cost(self.cost_y.unscaled), alpha=-ratio)
        return [differences.sub_(self.cost_x.shift - ratio * self.cost_y.shift).square()]

    def _from_features(self, forward: JointSample, backward: JointSample) -> Tensor:
        """Each difference is left_i . right_j, so their mean square is the inner product of two second moments."""
        shift = self.cost_y.shift / self.cost_y.scale - self.cost_x.shift / self.cost_x.scale
        left = self._second_moment(forward, 1 / self.cost_x.scale, -1 / self.cost_y.scale, shift)
        right = self._second_moment(backward, 1, 1, 1)
        return (left * right).sum((-2, -1))

    def _second_moment(self, sample: JointSample, factor_x: float, factor_y: float, constant: float) -> Tensor:
        """Of the vectors (factor_x phi_X(x), factor_y phi_Y(y), constant)."""
        parts = self.cost_x.features(sample.x) * factor_x, self.cost_y.features(sample.y) * factor_y
        leading = np.broadcast_shapes(*(part.shape[:-1] for part in parts))  # torch's own function imports sympy
        features = pad(torch.cat([part.expand(*leading, -1) for part in parts], -1), (0, 1), value=constant)
        return sample.weigh(features).mT @ features


@dataclass(frozen=True)
class Penalty(Term):
    """The discrepancy between the joint samples {(x, F x)} and {(B y, y)}, or between their marginals."""

    discrepancy: Discrepancy
    #: Its place in `PENALTIES`.
    index: int
    static = True

    @property
    def name(self) -> str:
        return PENALTIES[self.index]

    def __call__(self, maps: Maps) -> Tensor:
        if maps.penalties is None:
            maps.penalties = self.discrepancy.penalties(maps.samples)
        return maps.penalties[self.index]


@dataclass(frozen=True)
class JointTransport(Term):
    """The joint penalty in Wasserstein form: the mean of |x - B y|^2 + |F x - y|^2 under an entropic coupling.

    The batch brings the coupling's `blur`, so that it can fall from step to step.
    """

    name = "joint_transport"
    static = True

    def __call__(self, maps: Maps) -> Tensor:
        across = maps.samples.across
        return entropic_cost(across.x.base(squared_distances) + across.y.base(squared_distances), maps.batch["blur"])


@dataclass(frozen=True)
class KnownPairs(Term):
    """Ours: how far the maps are from sending each paired row to its partner."""

    name = "pair_error"
    static = True

    def __call__(self, maps: Maps) -> Tensor | None:
        if "paired_x" not in maps.batch:
            return None
        x = maps.batch["paired_x"]
        y = maps.batch["paired_y"]
        return ((maps.forward(x) - y).square().sum(-1) + (maps.backward(y) - x).square().sum(-1)).mean(-1)


@dataclass(frozen=True)
class RoundTrip(Term):
    """Ours: mean (F(B y) - y)^2 + share_in_x mean (B(F x) - x)^2, over all entries.

    It is zero wherever the binding constraint holds, and unlike an MMD it sees speckle.
    """

    #: By default the trip through X counts less, since the sampler's X is only Gaussian noise.
    share_in_x: float = 0.1
    name = "round_trip"
    static = True

    def __call__(self, maps: Maps) -> Tensor:
        in_y = (maps.forward(maps.by) - maps.y).square().mean(-1) @ maps.samples.backward.masses
        in_x = (maps.backward(maps.fx) - maps.x).square().mean(-1) @ maps.samples.forward.masses
        return in_y + self.share_in_x * in_x
