"""Network specs. `spec.build(in_shape, out_shape, replicas)` maps `[replicas, n, ...]` to the same."""

from collections.abc import Callable
from functools import partial
from typing import Any

from torch import nn

from rgm_sdrl.errors import InputError, component
from rgm_sdrl.networks.base import Factory, NetworkSpec
from rgm_sdrl.networks.convnet import ConvNet
from rgm_sdrl.networks.densenet import DenseNet
from rgm_sdrl.networks.flow import Flow
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.networks.pretrained import Head, Pretrained

__all__ = ["MLP", "ConvNet", "DenseNet", "Flow", "Head", "NetworkSpec", "Pretrained"]

#: A spec, its name, a user's factory, or None for the method's own choice.
NetworkLike = NetworkSpec | Flow | str | Callable[[Any, int], nn.Module] | None

_NAMED: dict[str, Callable[[], NetworkSpec]] = {
    "mlp": MLP,
    "linear": partial(MLP, hidden=(), bias=False),
    "convnet": ConvNet,
    "densenet10": partial(DenseNet, 10),
    "densenet20": partial(DenseNet, 20),
    "densenet100": partial(DenseNet, 100),
    "pretrained": Pretrained,
}


def is_flow(network: NetworkLike) -> bool:
    return isinstance(network, Flow) or network == "flow"


def as_network(name: str, value: NetworkLike, default: NetworkSpec) -> NetworkSpec:
    if isinstance(value, nn.Module):
        raise InputError(f"{name} must be a function (inputs, outputs) -> nn.Module, not a module itself")
    if is_flow(value):
        raise InputError(f"{name}=flow is the sampler's; choose another network here")
    if callable(value):
        return Factory(value)
    return default if value is None else component(name, value, NetworkSpec, _NAMED)
