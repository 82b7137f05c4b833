"""The names by which estimators accept costs and discrepancies."""

from collections.abc import Callable
from functools import partial

from rgm_sdrl.errors import InputError, component
from rgm_sdrl.measures.costs import RBF, Bilinear, Cost, Distance, InnerProduct, Polynomial
from rgm_sdrl.measures.discrepancies import MMD, Discrepancy, Energy
from rgm_sdrl.measures.transport import Sinkhorn, Wasserstein

CostLike = Cost | str
DiscrepancyLike = Discrepancy | str

COSTS: dict[str, Callable[[], Cost]] = {
    "rbf": partial(RBF, standardize=True),
    "rbf_kernel": RBF,
    "distance": partial(Distance, standardize=True),
    "squared_distance": partial(Distance, power=2.0, standardize=True),
    "inner_product": InnerProduct,
    "bilinear": Bilinear,
}
DISCREPANCIES: dict[str, Callable[[], Discrepancy]] = {
    "mmd": MMD,
    "mmd_polynomial": partial(MMD, Polynomial()),
    "energy": Energy,
    "sinkhorn": Sinkhorn,
    "wasserstein": Wasserstein,
}


def is_default_cost(cost: CostLike) -> bool:
    return component("cost", cost, Cost, COSTS) == COSTS["rbf"]()


def as_costs(cost: CostLike, cost_y: CostLike | None) -> tuple[Cost, Cost]:
    """The costs of the two spaces; the second defaults to the first."""
    first = component("cost", cost, Cost, COSTS)
    return first, first if cost_y is None else component("cost_y", cost_y, Cost, COSTS)


def as_discrepancy(discrepancy: DiscrepancyLike) -> Discrepancy:
    if discrepancy == "kl":
        raise InputError("kl is no discrepancy between samples; for the sampler's flow, set model=flow instead")
    return component("discrepancy", discrepancy, Discrepancy, DISCREPANCIES)
