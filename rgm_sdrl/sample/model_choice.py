"""Which of its two models a sampler's options ask for. An option that the chosen model does not use is an error."""

from typing import Any

from rgm_sdrl.errors import UnusedOptionError, check_choice, listed
from rgm_sdrl.measures.names import is_default_cost
from rgm_sdrl.networks import is_flow
from rgm_sdrl.sample.flow_model import FlowModel
from rgm_sdrl.sample.model import SamplerModel
from rgm_sdrl.sample.network_model import NetworkModel

DEFAULT_LAM = 100.0


def _set(options: dict[str, Any]) -> list[str]:
    return [name for name, is_set in options.items() if is_set]


def _flow_options(sampler: Any) -> list[str]:
    return _set(
        {
            "network=flow": is_flow(sampler.network),
            "condition_on": listed(sampler.condition_on),
            "rules": listed(sampler.rules),
        }
    )


def _network_options(sampler: Any) -> list[str]:
    """Those that describe the two networks or their problem, and so choose them."""
    return _set(
        {
            "network": sampler.network is not None and not is_flow(sampler.network),
            "network_back": sampler.network_back is not None,
            "discrepancy": sampler.discrepancy is not None,
            "cost": not is_default_cost(sampler.cost),
            "cost_y": sampler.cost_y is not None,
            "scale": sampler.scale is not True,
            "init": sampler.init != "random",
            "n_init": sampler.n_init != 1,
        }
    )


def _loss_options(sampler: Any) -> list[str]:
    """They only adjust the networks' loss. That is no reason to trade the flow for a model that samples far worse."""
    return _set(
        {
            "lam": sampler.lam != DEFAULT_LAM,
            "lam_joint": sampler.lam_joint is not None,
            "lam_x": sampler.lam_x is not None,
            "lam_y": sampler.lam_y is not None,
            "lam_cycle": sampler.lam_cycle != 0,
            "terms": listed(sampler.terms),
        }
    )


def chosen_model(sampler: Any, width: int) -> type[SamplerModel]:
    """For a table of `width` columns."""
    check_choice("model", sampler.model, ("auto", "flow", "networks"))
    for_flow = _flow_options(sampler)
    for_networks = _network_options(sampler)
    components = width if sampler.n_components in (None, "all") else sampler.n_components

    model = sampler.model
    if model == "auto":
        asks_for_networks = for_networks or components != width
        model = "networks" if asks_for_networks and not for_flow else "flow"
    if model == "networks":
        if for_flow:
            raise UnusedOptionError(f"the two networks have no use for {for_flow[0]}; leave it out, or use model=flow")
        return NetworkModel

    unused = for_networks + _loss_options(sampler)
    if components > width:
        unused.append(f"n_components above the table's {width} columns")
    if unused:
        fix = f"leave out that or {for_flow[0]}" if for_flow else "leave it out, or use model=networks"
        raise UnusedOptionError(f"the flow is fitted by likelihood, and has no use for this {unused[0]}; {fix}")
    return FlowModel
