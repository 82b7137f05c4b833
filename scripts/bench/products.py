"""A step's matrix products alone: the floor below which no tuning of the rest can take it."""

from collections.abc import Callable
from typing import Any

import torch
from torch.utils._python_dispatch import TorchDispatchMode

_PRODUCTS = ("mm", "bmm", "addmm", "baddbmm")


class _Recorder(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()
        self.calls: list[tuple[Callable[..., Any], tuple[Any, ...]]] = []

    def __torch_dispatch__(self, func: Any, types: Any, args: tuple[Any, ...] = (), kwargs: Any = None) -> Any:
        if func.overloadpacket.__name__ in _PRODUCTS:
            self.calls.append((func, args))
        return func(*args, **(kwargs or {}))


def products_of(step: Callable[[], Any]) -> Callable[[], None]:
    """Takes one eager step, and gives a function that repeats its products, forward and backward, on their operands."""
    with _Recorder() as recorder:
        step()

    @torch.no_grad()
    def replay() -> None:
        for product, operands in recorder.calls:
            product(*operands)

    return replay
