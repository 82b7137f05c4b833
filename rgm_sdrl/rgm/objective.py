"""RGM's loss: the Lagrangian (3.5), and any further terms."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from torch import Tensor

from rgm_sdrl import shortcuts
from rgm_sdrl.errors import InputError, check_number
from rgm_sdrl.measures import MMD, RBF, Cost, Discrepancy
from rgm_sdrl.measures.names import as_discrepancy
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.maps import Map
from rgm_sdrl.rgm.problem import Problem
from rgm_sdrl.rgm.terms import PENALTIES, Distortion, KnownPairs, Maps, Penalty, RoundTrip, Term
from rgm_sdrl.shortcuts.closed_form import ClosedForm
from rgm_sdrl.training.learner import Batch
from rgm_sdrl.training.precision import exact_float32

#: By default, `evaluate` looks at this many rows of each cloud.
EVALUATION_ROWS = 20_000
# The rows of one tile of a pairwise matrix. On a CPU, the tiles of all replicas should fit in its cache.
_TILE_ON_CUDA = 2048
_TILE_OF_ONE_REPLICA = 512
_TILE_OF_SEVERAL = 256


def penalty_weights(estimator: Any, positive: bool = False) -> tuple[float, ...]:
    """An estimator's three weights, each of which defaults to its `lam`."""
    lam = check_number("lam", estimator.lam, positive=positive)
    own = {name: getattr(estimator, name) for name in ("lam_joint", "lam_x", "lam_y")}
    return tuple(lam if value is None else check_number(name, value, positive=positive) for name, value in own.items())


def with_lagrangian(cost: Any, penalties: Sequence[Any], weights: Sequence[float]) -> dict[str, Any]:
    """The paper's four terms by name, after their weighted sum."""
    lagrangian = cost + sum(weight * penalty for weight, penalty in zip(weights, penalties))
    return {"lagrangian": lagrangian, "cost": cost, **dict(zip(PENALTIES, penalties))}


def tile_size(points: Tensor, replicas: int = 1) -> int:
    if points.is_cuda:
        return _TILE_ON_CUDA
    return _TILE_OF_ONE_REPLICA if replicas == 1 else _TILE_OF_SEVERAL


@dataclass(frozen=True)
class Objective:
    """The one list of weighted terms, which training, ranking and `evaluate` all read."""

    cost_x: Cost
    cost_y: Cost
    discrepancy: Discrepancy
    #: Of the three penalties.
    weights: tuple[float, ...]
    #: Terms beyond the paper's. They count in the loss, but not in what is reported as its Lagrangian.
    added: tuple[Term, ...] = ()

    @classmethod
    def of(cls, estimator: Any, problem: Problem) -> "Objective":
        """From an estimator's `discrepancy`, weights and `terms`, with the kernels fitted to the clouds."""
        added = estimator.terms
        if not isinstance(added, list | tuple) or not all(isinstance(term, Term) for term in added):
            raise InputError(f"terms must be a list of Term objects, not {added!r}")
        if check_number("lam_cycle", estimator.lam_cycle):
            added = [RoundTrip(estimator.lam_cycle), *added]
        discrepancy = as_discrepancy(estimator.discrepancy).fit(problem.x.typical_points(), problem.y.typical_points())
        return cls(problem.cost_x, problem.cost_y, discrepancy, penalty_weights(estimator), tuple(added))

    @cached_property
    def terms(self) -> list[Term]:
        """The paper's four come first."""
        penalties = [Penalty(weight, self.discrepancy, index) for index, weight in enumerate(self.weights)]
        terms = [Distortion(1.0, self.cost_x, self.cost_y), *penalties, KnownPairs(1.0), *self.added]
        names = [term.name for term in terms]
        if len(set(names)) < len(names) or "lagrangian" in names:
            raise InputError(f"two terms share a name, among {', '.join(names)}; rename one")
        return terms

    def __call__(self, maps: Maps, known: Sequence[Tensor] = ()) -> dict[str, Tensor]:
        """The value of each term that applies, and the Lagrangian. Those of the first few may be `known` already."""
        found = [*known, *(term(maps) for term in self.terms[len(known) :])]
        values = {term.name: value for term, value in zip(self.terms, found) if value is not None}
        return with_lagrangian(values["cost"], [values[name] for name in PENALTIES], self.weights) | values

    def total(self, values: dict[str, Tensor]) -> Tensor:
        """The loss: the Lagrangian, and the weighted terms beyond it."""
        others = (term for term in self.terms[1 + len(PENALTIES) :] if term.name in values)
        return sum((term.weight * values[term.name] for term in others), values["lagrangian"])

    @torch.no_grad()
    @exact_float32()
    def on_clouds(
        self, forward: Map, backward: Map, x: Cloud, y: Cloud, paired: Batch | None = None
    ) -> dict[str, Tensor]:
        """Each replica's terms over all pairs of the two clouds, tile by tile."""
        batch = x.as_batch("x") | y.as_batch("y") | {name: rows[None] for name, rows in (paired or {}).items()}
        return self(Maps(forward, backward, batch, tile_size(x.points, getattr(forward, "replicas", 1))))

    def for_training(self, maps: Maps) -> tuple[dict[str, Tensor], Tensor]:
        """The values, and a loss that has the gradient of their total."""
        if not shortcuts.enabled or self.closed_form is None:
            values = self(maps)
            return values, self.total(values)
        known, (gradient_fx, gradient_by) = self.closed_form(maps.x, maps.fx, maps.by, maps.y)
        values = self(maps, known)
        # The known values carry no gradient, so a linear stand-in hands theirs to autograd.
        stand_in = (gradient_fx * maps.fx).sum((1, 2)) + (gradient_by * maps.by).sum((1, 2))
        return values, self.total(values) + stand_in

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        """It holds where one RBF is both the cost and the kernel of a space, but may not for a subclass."""
        x = self.cost_x.unscaled
        y = self.cost_y.unscaled
        mmd = self.discrepancy
        if type(x) is not RBF or type(y) is not RBF or type(mmd) is not MMD or (x, y) != (mmd.kernel, mmd.kernel_y):
            return None
        moments = tuple((cost.shift, cost.scale) for cost in (self.cost_x, self.cost_y))
        return ClosedForm((float(x.bandwidth), float(y.bandwidth)), moments, self.weights)
