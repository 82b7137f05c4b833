"""What every network shares: a leading axis of independent replicas."""

import math
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn

from rgm_sdrl.errors import InputError

Shape = tuple[int, ...]
# A user's modules draw from torch's one generator, so threads must take turns with it.
_generator = threading.RLock()


@contextmanager
def keeping_generators(device: torch.device | None = None) -> Iterator[None]:
    """Whatever the block draws, torch's generators for the CPU and for `device` end as they were."""
    on_gpu = device is not None and device.type == "cuda"
    with _generator, torch.random.fork_rng(devices=[device] if on_gpu else []):
        yield


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's generators inside the block, and leave the caller's as they were."""
    with keeping_generators(device):
        torch.default_generator.manual_seed(seed)
        if device is not None and device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        yield


class NetworkSpec(ABC):
    """An architecture without its data's dimensions."""

    #: Whether it may be compiled or captured. Each class must say so itself: see `is_static`.
    static: ClassVar[bool] = False

    @abstractmethod
    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> "Network": ...

    def skeleton(self, in_shape: Shape, out_shape: Shape) -> "Network":
        """One replica, whose weights are about to be overwritten."""
        with seeded(0):
            return self.build(in_shape, out_shape).float()

    def working_shape(self, in_shape: Shape) -> Shape:
        """That of a row after any resizing, which decides how many rows are applied at a time."""
        return in_shape


class Network(nn.Module, ABC):
    """`[replicas, n, *in_shape] -> [replicas, n, *out_shape]`. An input's first axis may also be 1."""

    #: Whether it is cheap enough to apply in float64 on the CPU.
    light: ClassVar[bool] = False

    def __init__(self, spec: NetworkSpec, in_shape: Shape, out_shape: Shape, replicas: int) -> None:
        super().__init__()
        self.spec, self.replicas = spec, replicas
        self.in_shape = tuple(in_shape)
        self.out_shape = tuple(out_shape)
        self.low_precision = False

    @abstractmethod
    def replica_tensors(self, index: int) -> list[Tensor]:
        """Views of one replica's weights and buffers."""

    def copy_replica(self, index: int, source: "Network", source_index: int) -> None:
        for mine, theirs in zip(self.replica_tensors(index), source.replica_tensors(source_index), strict=True):
            mine.copy_(theirs)

    def subset(self, indices: Sequence[int]) -> "Network":
        """Some replicas as a network of their own, on the same device."""
        with seeded(0):
            network = self.spec.build(self.in_shape, self.out_shape, len(indices)).float()
        for place, index in enumerate(indices):
            network.copy_replica(place, self, index)
        return network.to(self.replica_tensors(0)[0].device)

    def replica(self, index: int) -> "Network":
        """One replica as a network of its own, on the CPU and ready for inference."""
        single = self.spec.skeleton(self.in_shape, self.out_shape)
        single.copy_replica(0, self, index)
        return single.eval()


class ModuleStack(Network):
    """Ordinary modules, applied one after another: for architectures that cannot be batched."""

    def __init__(self, spec: "ModuleSpec", in_shape: Shape, out_shape: Shape, members: list[nn.Module]) -> None:
        super().__init__(spec, in_shape, out_shape, len(members))
        self.members = nn.ModuleList(members)
        self._channels_last_on = spec.channels_last_on if spec.channels_last and len(in_shape) == 3 else ()
        self._lay_out_weights()

    def _layout(self, device: torch.device) -> torch.memory_format:
        """That of the images and the convolutions' weights, from which every later layer takes its own."""
        if device.type in self._channels_last_on:
            return torch.channels_last
        # Images can arrive with their channels last, as they do from `crop_and_flip`.
        return torch.preserve_format if device.type == "cpu" else torch.contiguous_format

    def _lay_out_weights(self) -> None:
        if self._channels_last_on:
            layout = self._layout(next(self.parameters()).device)
            self.members.to(memory_format=layout)  # type: ignore[call-overload]

    def _apply(self, *arguments: Any, **options: Any) -> Self:
        """Every move to another device passes through here."""
        super()._apply(*arguments, **options)
        self._lay_out_weights()
        return self

    def replica_tensors(self, index: int) -> list[Tensor]:
        return list(self.members[index].state_dict().values())

    def forward(self, inputs: Tensor) -> Tensor:
        outputs = []
        for member, rows in zip(self.members, inputs.expand(self.replicas, *inputs.shape[1:])):
            rows = rows.to(memory_format=self._layout(rows.device))
            # The cache of cast weights would go stale inside a captured step.
            with torch.autocast(rows.device.type, torch.bfloat16, self.low_precision and self.training, False):
                outputs.append(member(rows).to(inputs.dtype))
        return torch.stack(outputs)


class ModuleSpec(NetworkSpec):
    """A spec that makes one ordinary module for each replica."""

    #: Set by convolutional specs, which then also train in bfloat16 on a GPU that has it.
    channels_last: ClassVar[bool] = False
    #: The kinds of device on which such a spec uses that layout. In it, average pooling has a wrong gradient on MPS
    #: (PyTorch issue 175190), and with padding on CUDA under torch 2.11 (issue 188344).
    channels_last_on: ClassVar[tuple[str, ...]] = ("cpu",)

    @abstractmethod
    def module(self, in_shape: Shape, out_shape: Shape) -> nn.Module: ...

    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> Network:
        return ModuleStack(self, in_shape, out_shape, [self.module(in_shape, out_shape) for _ in range(replicas)])


@dataclass(frozen=True)
class Factory(ModuleSpec):
    """A user's `factory(inputs, outputs) -> nn.Module`: two widths, or an image's shape and a width."""

    factory: Callable[[Any, int], nn.Module]

    def module(self, in_shape: Shape, out_shape: Shape) -> nn.Module:
        module = self.factory(in_shape[0] if len(in_shape) == 1 else in_shape, math.prod(out_shape))
        if not isinstance(module, nn.Module):
            raise InputError(f"the network factory must return an nn.Module, not {type(module).__name__}")
        module.cpu()  # networks are built there, and the trainer moves them
        with torch.no_grad():
            shape = tuple(module.eval()(torch.zeros(2, *in_shape)).shape[1:])
        if shape != tuple(out_shape):
            raise InputError(f"the network gives rows of shape {shape}, but {tuple(out_shape)} is needed")
        return module.train()
