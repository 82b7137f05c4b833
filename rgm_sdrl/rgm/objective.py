"""RGM's loss."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from torch import Tensor

from rgm_sdrl import shortcuts
from rgm_sdrl.errors import InputError, check_number
from rgm_sdrl.measures import MMD, RBF, Cost, Discrepancy
from rgm_sdrl.rgm.terms import PENALTIES, Distortion, KnownPairs, Maps, Penalty, Term
from rgm_sdrl.shortcuts.closed_form import ClosedForm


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
    """The one list of weighted terms, which training, ranking and `evaluate` all read."""

    cost_x: Cost
    cost_y: Cost
    discrepancy: Discrepancy
    #: Of the three penalties.
    weights: tuple[float, ...]
    #: Terms beyond the paper's. They count in the loss, but not in what is reported as its Lagrangian.
    added: tuple[Term, ...] = ()

    @cached_property
    def terms(self) -> list[Term]:
        penalties = (Penalty(weight, self.discrepancy, index) for index, weight in enumerate(self.weights))
        terms = [Distortion(1.0, self.cost_x, self.cost_y), *penalties, KnownPairs(1.0), *self.added]
        if len({"lagrangian", *(term.name for term in terms)}) <= len(terms):
            raise InputError(f"two terms share a name, among {', '.join(term.name for term in terms)}; rename one")
        return terms

    def __call__(self, maps: Maps, served: Sequence[Tensor] = ()) -> dict[str, Tensor]:
        """The value of each term that applies, and the Lagrangian. `served` holds those of the first few."""
        found = [*served, *(term(maps) for term in self.terms[len(served) :])]
        values = {term.name: value for term, value in zip(self.terms, found) if value is not None}
        return with_lagrangian(values["cost"], [values[name] for name in PENALTIES], self.weights) | values

    def total(self, values: dict[str, Tensor]) -> Tensor:
        others = (term for term in self.terms[1 + len(PENALTIES) :] if term.name in values)
        return sum((term.weight * values[term.name] for term in others), values["lagrangian"])

    def for_training(self, maps: Maps) -> tuple[dict[str, Tensor], Tensor]:
        """The values, and a loss that has the gradient of their total."""
        if not shortcuts.enabled or self.closed_form is None:
            return (values := self(maps)), self.total(values)
        served, (on_fx, on_by) = self.closed_form(maps.x, maps.fx, maps.by, maps.y)
        values = self(maps, served)
        return values, self.total(values) + (on_fx * maps.fx).sum((1, 2)) + (on_by * maps.by).sum((1, 2))

    @cached_property
    def closed_form(self) -> ClosedForm | None:
        """It holds where one RBF is both the cost and the kernel of a space, but may not for a subclass."""
        x, y, mmd = self.cost_x.unscaled, self.cost_y.unscaled, self.discrepancy
        if type(x) is not RBF or type(y) is not RBF or type(mmd) is not MMD or (x, y) != (mmd.kernel, mmd.kernel_y):
            return None
        moments = tuple((cost.shift, cost.scale) for cost in (self.cost_x, self.cost_y))
        return ClosedForm((float(x.bandwidth), float(y.bandwidth)), moments, self.weights)
