"""The process's settings that a fit changes, and puts back."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, TypeVar, cast

import torch
from threadpoolctl import threadpool_limits

from rgm_sdrl.progress import showing
from rgm_sdrl.training.precision import exact_float32

Fit = TypeVar("Fit", bound=Callable[..., Any])


@contextmanager
def fitting(trainer: Any) -> Iterator[None]:
    """A fit needs gradients and float32 whatever mode its caller is in, and shows progress if its trainer says so."""
    progress = getattr(trainer, "progress", False) is True
    with torch.inference_mode(False), exact_float32(), showing(progress):
        yield


def fits(method: Fit) -> Fit:
    """Runs an estimator's method inside `fitting`."""

    @wraps(method)
    def fit(estimator: Any, *arguments: Any, **options: Any) -> Any:
        with fitting(estimator.trainer):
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
