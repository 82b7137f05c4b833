"""The process's settings that a fit changes, and puts back."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from threadpoolctl import threadpool_limits

from rgm_sdrl.progress import showing

Fit = TypeVar("Fit", bound=Callable[..., Any])
_lock = threading.Lock()
_precisions: list[str] = []


def fits(method: Fit) -> Fit:
    """A fit needs gradients whatever mode its caller is in, and shows progress if its trainer says so."""

    @wraps(method)
    def fit(estimator: Any, *arguments: Any, **options: Any) -> Any:
        with torch.inference_mode(False), showing(getattr(estimator.trainer, "progress", False) is True):
            return method(estimator, *arguments, **options)

    return cast(Fit, fit)


@contextmanager
def one_thread(small: bool = True) -> Iterator[None]:
    """Small work gains nothing from threads, and on a busy machine they wait for each other."""
    with ExitStack() as stack:
        if small and (threads := torch.get_num_threads()) > 1:
            stack.callback(torch.set_num_threads, threads)
            stack.enter_context(threadpool_limits(1))
            torch.set_num_threads(1)
        yield


@contextmanager
def exact_float32() -> Iterator[None]:
    """CUDA's convolutions otherwise round float32 to TF32. The last thread to leave puts the setting back."""
    convolutions: Any = torch.backends.cudnn.conv  # type: ignore[attr-defined]
    with _lock:
        _precisions.append(convolutions.fp32_precision)
        convolutions.fp32_precision = "ieee"
    try:
        yield
    finally:
        with _lock:
            convolutions.fp32_precision = _precisions.pop()
