"""RGM's Lagrangian."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from rgm_sdrl.errors import check_number
from rgm_sdrl.measures.costs import Cost
from rgm_sdrl.measures.coupling import Coupling, JoinedSample, Pairs
from rgm_sdrl.measures.discrepancies import Discrepancy

PENALTIES = ("joint", "marginal_x", "marginal_y")


def multipliers(estimator: Any, positive: bool = False) -> tuple[float, ...]:
    """An estimator's three weights, each of which defaults to its `lam`."""
    lam = check_number("lam", estimator.lam, positive=positive)
    own = {name: getattr(estimator, name) for name in ("lam_joint", "lam_x", "lam_y")}
    return tuple(lam if value is None else check_number(name, value, positive=positive) for name, value in own.items())


def with_lagrangian(cost: Any, penalties: Sequence[Any], weights: Sequence[float]) -> dict[str, Any]:
    lagrangian = cost + sum(weight * penalty for weight, penalty in zip(weights, penalties))
    return {"lagrangian": lagrangian, "cost": cost, **dict(zip(PENALTIES, penalties))}


@dataclass(frozen=True)
class Objective:
    """mean (c_X(x, B y) - c_Y(F x, y))^2, plus the discrepancy's three penalties under `weights`."""

    cost_x: Cost
    cost_y: Cost
    discrepancy: Discrepancy
    weights: tuple[float, ...]

    def __call__(self, coupling: Coupling) -> dict[str, Tensor]:
        if coupling.prefers_features(sum(coupling.feature_widths(self.cost_x, self.cost_y)) + 1):
            cost = self._cost_from_features(coupling.forward, coupling.backward)
        else:
            cost = coupling.across.means(self._squared_gaps)[0] / self.cost_x.scale**2
        return with_lagrangian(cost, self.discrepancy.penalties(coupling).unbind(), self.weights)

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
