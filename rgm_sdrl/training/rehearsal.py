"""Times a few steps of a fit's loop, in place of training."""

import time
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, replace

from rgm_sdrl.training.acceleration import EagerStep, accelerated
from rgm_sdrl.training.batches import Source
from rgm_sdrl.training.learner import Learner
from rgm_sdrl.training.trainer import Plan

# After one step to warm up, steps are timed for this long.
_SECONDS = 0.5
_FEWEST_STEPS = 2

rehearsing: ContextVar[bool] = ContextVar("rehearsing", default=False)


@dataclass(frozen=True)
class Pace:
    steps: int
    batch_size: int
    seconds_per_step: float


class Rehearsed(Exception):
    """Ends a fit once its loop has been timed."""

    def __init__(self, pace: Pace) -> None:
        self.pace = pace


def time_steps(learner: Learner, batches: Source, plan: Plan) -> Pace:
    """Without compilation, which would itself take longer than all the rest."""
    uncompiled = replace(plan, trainer=replace(plan.trainer, compile=False))
    step = accelerated(EagerStep(learner), batches(0), uncompiled)
    step(batches(0)).cpu()  # which waits for a GPU
    started = time.perf_counter()
    count = 0
    while count < _FEWEST_STEPS or time.perf_counter() - started < _SECONDS:
        count += 1
        step(batches(count)).cpu()
    return Pace(plan.steps, plan.batch_size, (time.perf_counter() - started) / count)


def pace_of(fit: Callable[[], object]) -> Pace | None:
    """That of the first main loop that `fit` reaches, or None if it ends without one."""
    token = rehearsing.set(True)
    try:
        fit()
    except Rehearsed as rehearsed:
        return rehearsed.pace
    finally:
        rehearsing.reset(token)
    return None
