"""How a benchmark is timed and printed."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest import mock

import torch

from rgm_sdrl.training import loop
from rgm_sdrl.training.acceleration import EagerStep, accelerated


@dataclass
class Row:
    work: str
    against: str
    ours: float
    theirs: float
    quality: str = ""

    def __str__(self) -> str:
        ratio = self.ours / self.theirs
        verdict = f"{ratio:,.2f} times as long" if ratio >= 1 else f"{1 / ratio:,.2f} times as fast"
        times = f"{duration(self.ours)} | {duration(self.theirs)} | {verdict}"
        return f"| {self.work} | {self.against} | {times} | {self.quality} |"


def duration(seconds: float) -> str:
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    wait = torch.cuda.synchronize if torch.cuda.is_initialized() else lambda: None
    wait()
    start = time.perf_counter()
    result = work()
    wait()
    return time.perf_counter() - start, result


def step_times(*steps: Callable[[], Any], calls: int, rounds: int = 7) -> list[float]:
    """Each one's median seconds a call. They take turns, so that they share the machine's moods."""

    def burst(step: Callable[[], Any]) -> float:
        return timed(lambda: [None for _ in range(calls) if step() is None])[0] / calls

    bursts = [[burst(step) for step in steps] for _ in range(rounds + 1)][1:]
    return [statistics.median(times) for times in zip(*bursts)]


class _Caught(Exception):
    pass


class OurStep:
    """The step that `fit` would take, with its batches and schedules: caught as the loop is about to start."""

    def __init__(self, fit: Callable[[], Any]) -> None:
        run = loop._Loop.run

        def catch(started: Any) -> Any:
            if started.plan.is_preliminary:
                return run(started)
            raise _Caught(started)

        with mock.patch.object(loop._Loop, "run", catch):
            try:
                fit()
            except _Caught as error:
                (caught,) = error.args
        self.learner, self.batches, self.steps, self.count = caught.learner, caught.batches, caught.plan.steps, 0
        self.setup_seconds, self.step = timed(
            lambda: accelerated(EagerStep(self.learner), self.batches(0), caught.plan)
        )

    def eager_step(self) -> torch.Tensor:
        """Neither compiled nor captured, so that its operations can be watched."""
        return EagerStep(self.learner)(self.batches(self.count))

    def __call__(self) -> torch.Tensor:
        self.learner.set_progress(min(self.count / self.steps, 1))
        self.count += 1
        return self.step(self.batches(self.count))


def memory_now() -> float:
    """In GB."""
    return int(Path("/proc/self/status").read_text().split("VmRSS:")[1].split()[0]) * 1024 / 1e9


def in_fresh_process(module: str, call: str) -> tuple[Any, float]:
    """The value of `call` in a process of its own, and that process's peak memory in GB."""
    script = (
        f"import json, re, pathlib; from {module} import *; value = {call}\n"
        "peak = re.search(r'VmHWM:\\s*(\\d+)', pathlib.Path('/proc/self/status').read_text())[1]\n"
        "print(json.dumps([value, int(peak) * 1024 / 1e9]))"
    )
    output = subprocess.run([sys.executable, "-c", script], check=True, stdout=subprocess.PIPE, text=True).stdout
    return json.loads(output.splitlines()[-1])
