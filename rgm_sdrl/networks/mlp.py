"""A multilayer perceptron whose replicas run as one batched product."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from rgm_sdrl.errors import InputError, check_choice, check_count, check_flag
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape

_MOST_WEIGHTS = 1_000_000_000
ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": torch.relu,
    "leaky_relu": partial(functional.leaky_relu, negative_slope=0.2),
    "silu": functional.silu,
    "tanh": torch.tanh,
}


@dataclass(frozen=True)
class MLP(NetworkSpec):
    """A multilayer perceptron.

    Parameters:
        hidden: The widths of the hidden layers.
        activation: "silu", "relu", "leaky_relu" or "tanh".
        output: An activation for the last layer.
        bias: Whether the layers have one.
        centred: For RGM's maps: whether the mean of the training inputs is subtracted before the first layer. Its
            bias could do the same, so the network can learn the same functions, but far fewer ReLU units die.

    Examples:
        >>> MLP(hidden=(8,)).build((3,), (2,), replicas=5)(torch.zeros(1, 10, 3)).shape
        torch.Size([5, 10, 2])
    """

    hidden: Sequence[int] = (64, 64)
    activation: str = "silu"
    output: str | None = None
    bias: bool = True
    centred: bool = False
    static = True

    def __post_init__(self) -> None:
        if not isinstance(self.hidden, list | tuple):
            raise InputError(f"hidden must be a list of widths, such as [64,64], not {self.hidden!r}")
        object.__setattr__(self, "hidden", tuple(check_count("a hidden width", width) for width in self.hidden))
        check_choice("activation", self.activation, ACTIVATIONS)
        check_choice("output", self.output, [None, *ACTIVATIONS])
        check_flag("bias", self.bias)
        check_flag("centred", self.centred)

    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> Network:
        return StackedMLP(self, in_shape, out_shape, replicas)


def _uniform(fan_in: int, *shape: int) -> nn.Parameter:
    """Initialized as in `nn.Linear`."""
    return nn.Parameter(torch.empty(shape).uniform_(-1, 1) / math.sqrt(fan_in))


class _Layer(nn.Module):
    def __init__(self, replicas: int, inputs: int, outputs: int, bias: bool) -> None:
        super().__init__()
        self.weight = _uniform(inputs, replicas, inputs, outputs)
        self.bias = _uniform(inputs, replicas, 1, outputs) if bias else None

    def forward(self, rows: Tensor) -> Tensor:
        return torch.bmm(rows, self.weight) if self.bias is None else torch.baddbmm(self.bias, rows, self.weight)


class StackedMLP(Network):
    light = True

    def __init__(self, spec: MLP, in_shape: Shape, out_shape: Shape, replicas: int) -> None:
        super().__init__(spec, in_shape, out_shape, replicas)
        widths = [math.prod(in_shape), *spec.hidden, math.prod(out_shape)]
        if (count := replicas * sum(a * b for a, b in pairwise(widths))) > _MOST_WEIGHTS:
            raise InputError(
                f"these layers would hold {count:,} weights, above {_MOST_WEIGHTS:,}; narrow network.hidden"
            )
        self.layers = nn.ModuleList(_Layer(replicas, *pair, spec.bias) for pair in pairwise(widths))
        self.activations = [*[spec.activation] * len(spec.hidden), spec.output]
        self.centre: Tensor | None
        self.register_buffer("centre", torch.zeros(replicas, 1, widths[0]) if spec.centred else None)

    def replica_tensors(self, index: int) -> list[Tensor]:
        return [tensor[index] for tensor in self.state_dict().values()]

    def input_norms(self) -> Tensor:
        """`[replicas, inputs]`: the size of the weights that leave each input."""
        return torch.linalg.vector_norm(self.get_parameter("layers.0.weight"), dim=-1)

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.flatten(2)
        if self.centre is not None:
            rows = rows - self.centre
        if len(rows) != self.replicas:
            rows = rows.expand(self.replicas, -1, -1)
        for layer, activation in zip(self.layers, self.activations):
            rows = layer.forward(rows)
            if activation is not None:
                rows = ACTIVATIONS[activation](rows)
        return rows if len(self.out_shape) == 1 else rows.unflatten(2, self.out_shape)


@dataclass(frozen=True)
class Residual(NetworkSpec):
    """A fixed affine map between rows of numbers, plus a perceptron that starts at 0 and learns to bend it."""

    bend: MLP = MLP(activation="relu")
    static = True

    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> "ResidualMLP":
        return ResidualMLP(self, in_shape, out_shape, replicas)


class ResidualMLP(Network):
    light = True
    matrix: Tensor
    offset: Tensor

    def __init__(self, spec: Residual, in_shape: Shape, out_shape: Shape, replicas: int) -> None:
        super().__init__(spec, in_shape, out_shape, replicas)
        self.register_buffer("matrix", torch.zeros(replicas, *in_shape, *out_shape))
        self.register_buffer("offset", torch.zeros(replicas, 1, *out_shape))
        self.bend = StackedMLP(spec.bend, in_shape, out_shape, replicas)
        for weight in self.bend.layers[-1].parameters():
            nn.init.zeros_(weight)

    def replica_tensors(self, index: int) -> list[Tensor]:
        return [self.matrix[index], self.offset[index], *self.bend.replica_tensors(index)]

    def forward(self, inputs: Tensor) -> Tensor:
        return inputs @ self.matrix + self.offset + self.bend(inputs)
