"""Pairs of points whose matrices are computed once, however many terms read them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import product

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl import shortcuts
from rgm_sdrl.measures.costs import Base, Cost
from rgm_sdrl.progress import tracked
from rgm_sdrl.rows import blocks, upper_tiles

_MOST_FEATURES = 1024


class Pairs:
    """Every (left_i, right_j) of one space; `right=None` pairs `left` with itself."""

    def __init__(self, left: Tensor, right: Tensor | None = None) -> None:
        self.left = left
        self.right = right
        self._bases: dict[Base, Tensor] = {}
        self._profiles: dict[Cost, Tensor] = {}

    def base(self, base: Base) -> Tensor:
        if base not in self._bases:
            self._bases[base] = base(self.left, self.right)
        return self._bases[base]

    def cost(self, cost: Cost) -> Tensor:
        unscaled = cost.unscaled
        if unscaled not in self._profiles:
            self._profiles[unscaled] = unscaled.profile(self.base(unscaled.base))
        return cost.rescale(self._profiles[unscaled])


def weighted_mean(matrix: Tensor, rows: Tensor | None = None, columns: Tensor | None = None) -> Tensor:
    """The mean over the last two axes, under weights that sum to one."""
    # Row by row, so that the rounding does not depend on the number of threads.
    by_row = matrix.sum(-1) if columns is None else (matrix * columns.unsqueeze(-2)).sum(-1)
    total = by_row.sum(-1) if rows is None else (by_row * rows).sum(-1)
    return total / ((matrix.shape[-2] if rows is None else 1) * (matrix.shape[-1] if columns is None else 1))


@dataclass
class JointSample:
    """Points (x_i, y_i) of the product space."""

    x: Tensor
    y: Tensor
    weights: Tensor | None = None

    def __len__(self) -> int:
        return self.x.shape[-2]

    @cached_property
    def masses(self) -> Tensor:
        return self.x.new_full((len(self),), 1 / len(self)) if self.weights is None else self.weights

    def rows(self, rows: slice) -> "JointSample":
        """A part of the sample, which keeps its share of the mass."""
        return JointSample(self.x[..., rows, :], self.y[..., rows, :], self.masses[rows])

    def joined(self) -> Tensor:
        """Each point's two parts side by side."""
        leading = np.broadcast_shapes(self.x.shape[:-1], self.y.shape[:-1])
        return torch.cat([self.x.expand(*leading, -1), self.y.expand(*leading, -1)], -1)

    def weigh(self, features: Tensor) -> Tensor:
        return features * self.masses.unsqueeze(-1)


Integrand = Callable[[Pairs, Pairs], Sequence[Tensor]]


class Block:
    """Every pair from two joint samples, seen in the space of x and in that of y."""

    def __init__(self, left: JointSample, right: JointSample, tile: int | None = None) -> None:
        self.left = left
        self.right = right
        self.tile = tile
        self.x = Pairs(left.x, None if right is left else right.x)
        self.y = Pairs(left.y, None if right is left else right.y)

    def means(self, integrand: Integrand) -> Tensor:
        """The mean of each matrix of `integrand`, stacked on a new first axis."""
        if self.tile is not None:
            return self._tiled_means(integrand, self.tile)
        means = [weighted_mean(m, self.left.weights, self.right.weights) for m in integrand(self.x, self.y)]
        return torch.stack(torch.broadcast_tensors(*means))

    def _tiled_means(self, integrand: Integrand, size: int) -> Tensor:
        tiles = tracked(self._tiles(size), "evaluating", unit="tile")
        # A running sum lets each tile reuse the last one's memory. It is kept on the host: Apple's GPUs lack float64.
        total = reduce(torch.add, (count * block.means(integrand).cpu().double() for count, block in tiles))
        points = self.left.x
        # Other terms are added to this one, on the points' device.
        return total if points.is_cpu else total.to(points.dtype).to(points.device)

    def _tiles(self, size: int) -> Iterator[tuple[int, "Block"]]:
        if self.right is self.left:
            for row, column in upper_tiles(len(self.left), size):
                left = self.left.rows(row)
                yield (1, Block(left, left)) if row == column else (2, Block(left, self.left.rows(column)))
        else:
            for row, column in product(blocks(len(self.left), size), blocks(len(self.right), size)):
                yield 1, Block(self.left.rows(row), self.right.rows(column))


class JointSamples:
    """The two joint samples that RGM compares, {(x, F x)} and {(B y, y)}, and the six matrices between them.

    With `tile`, means are summed over tiles of that many rows, so memory does not grow with the pairs.
    """

    def __init__(self, forward: JointSample, backward: JointSample, tile: int | None = None) -> None:
        self.forward = forward
        self.backward = backward
        self.within_forward = Block(forward, forward, tile)
        self.within_backward = Block(backward, backward, tile)
        self.across = Block(forward, backward, tile)

    def prefers_features(self, width: float) -> bool:
        """Whether a feature map of this width is less work than the matrices."""
        return shortcuts.enabled and width < min(len(self.forward), len(self.backward), _MOST_FEATURES)

    def feature_widths(self, cost_x: Cost, cost_y: Cost) -> tuple[float, float]:
        return cost_x.feature_width(self.forward.x.shape[-1]), cost_y.feature_width(self.forward.y.shape[-1])
