"""Computes in float32 whatever the caller has told torch, and leaves torch's settings as they were.

torch keeps the precision of float32 operations in a tree of switches, where "none" inherits from the parent. Reading a
switch gives the value in effect, so its own value shows only once its parents are cleared.
"""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

import torch

from rgm_sdrl.networks.base import Factory, Network

#: (backend, operation). torch's public properties do not reach all of them.
Switch = tuple[str, str]

_CUDA: Switch = ("cuda", "all")
_CUDNN_CONVOLUTIONS: Switch = ("cuda", "conv")
# Parents come first. cuDNN's own switches are left out: see `_exact_cudnn_convolutions`.
_SWITCHES: list[Switch] = [
    ("generic", "all"),
    _CUDA,
    ("cuda", "matmul"),
    ("mkldnn", "all"),
    ("mkldnn", "matmul"),
    ("mkldnn", "conv"),
    ("mkldnn", "rnn"),
]
_AUTOCAST_DEVICES = ("cpu", "cuda", "mps")


def _read(switch: Switch) -> str:
    return torch._C._get_fp32_precision_getter(*switch)


def _write(switch: Switch, precision: str) -> None:
    torch._C._set_fp32_precision_setter(*switch, precision)


@contextmanager
def _float32_defaults() -> Iterator[None]:
    """float32 as the default dtype, and no switch that rounds it to TF32 or bfloat16."""
    dtype = torch.get_default_dtype()
    own_values = {}
    for switch in _SWITCHES:
        own_values[switch] = _read(switch)
        _write(switch, "none")
    # torch raises wherever this older setting contradicts the switches, so the two change together.
    matmul_precision = torch.get_float32_matmul_precision()
    try:
        torch.set_default_dtype(torch.float32)
        torch.set_float32_matmul_precision("highest")
        for switch, precision in own_values.items():
            if precision == "ieee":
                _write(switch, precision)
        yield
    finally:
        torch.set_default_dtype(dtype)
        torch.set_float32_matmul_precision(matmul_precision)
        for switch, precision in own_values.items():
            _write(switch, precision)


@contextmanager
def _exact_cudnn_convolutions() -> Iterator[None]:
    """cuDNN rounds to TF32 by default. It is to be entered inside `_float32_defaults`.

    The convolutions' switch starts in a state that no assignment brings back, so the parent is tried first.
    """
    with ExitStack() as undo:
        for switch in (_CUDA, _CUDNN_CONVOLUTIONS):
            if _read(_CUDNN_CONVOLUTIONS) == "tf32":
                undo.callback(_write, switch, _read(switch))
                _write(switch, "ieee")
        yield


class _SharedSetting:
    """A setting of the whole process: the first thread to enter applies it, and the last to leave undoes it."""

    def __init__(self, setting: Callable[[], AbstractContextManager[None]]) -> None:
        self._setting = setting
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo.enter_context(self._setting())
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


_shared_defaults = _SharedSetting(_float32_defaults)
_shared_convolutions = _SharedSetting(_exact_cudnn_convolutions)


@contextmanager
def exact_float32(networks: Iterable[Network] = ()) -> Iterator[None]:
    """No autocast, no other default dtype, and no TF32 in matrix products or in the convolutions of `networks`.

    A user's own network keeps the user's cuDNN settings. It may call `torch.backends.cudnn.flags`, which raises while
    the convolutions' precision is overridden.
    """
    built_in = [not isinstance(network.spec, Factory) for network in networks if not network.light]
    with ExitStack() as stack:
        for device_type in _AUTOCAST_DEVICES:
            if torch.is_autocast_enabled(device_type):
                stack.enter_context(torch.autocast(device_type, enabled=False))
        stack.enter_context(_shared_defaults)
        if built_in and all(built_in):
            stack.enter_context(_shared_convolutions)
        yield
