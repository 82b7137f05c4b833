"""How a run watches over the loops inside a fit, without the estimator knowing of it."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

# Slurm, through submitit, announces pre-emption and time limits with SIGUSR2.
_STOP_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR2") if hasattr(signal, name)]


@dataclass
class Supervision:
    checkpoints: Path
    checkpoint_seconds: float = 60.0
    on_log: Callable[[int, dict[str, float]], None] | None = None
    #: The names of the loops entered so far.
    stages: list[str] = field(default_factory=list)
    #: Steps taken by all of them, those before a resume included.
    steps: int = 0
    #: Training time that earlier attempts spent on the steps that this one did not repeat.
    resumed_seconds: float = 0.0

    def checkpoint_of(self, stage: str) -> Path:
        """A stage that comes again, as for another fold, is numbered."""
        self.stages.append(stage)
        return self.checkpoints / f"{stage}-{self.stages.count(stage)}.safetensors"


current_supervision: ContextVar[Supervision | None] = ContextVar("supervision", default=None)


@contextmanager
def supervised(supervision: Supervision) -> Iterator[Supervision]:
    token = current_supervision.set(supervision)
    try:
        yield supervision
    finally:
        current_supervision.reset(token)


class HeldSignals:
    """Holds back requests to stop until the loop has finished its step and written a checkpoint."""

    def __init__(self, enabled: bool) -> None:
        self.enabled = enabled and threading.current_thread() is threading.main_thread()
        self.received: list[int] = []
        self._handlers: dict[int, Any] = {}

    def __enter__(self) -> "HeldSignals":
        for number in _STOP_SIGNALS if self.enabled else ():
            self._handlers[number] = signal.signal(number, lambda number, _: self.received.append(number))
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        while self.received:
            signal.raise_signal(self.received.pop(0))

    def deliver(self) -> None:
        """Pass the signals to their own handlers, and go on holding if those return."""
        self.__exit__()
        self.__enter__()
