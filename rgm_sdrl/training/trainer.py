"""The settings of the loop."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from sklearn.base import BaseEstimator

from rgm_sdrl.errors import InputError, check_choice, check_count, check_flag, check_number
from rgm_sdrl.training.devices import device_named, made_current


@dataclass(repr=False)
class Trainer(BaseEstimator):
    """How long and where to train. A length or batch size left as None is the estimator's own choice.

    Parameters:
        steps: The length. It wins over `epochs`.
        epochs: The length in passes: steps = epochs * ceil(rows / batch_size).
        batch_size: The rows of a step.
        device: "auto" (a CUDA GPU if torch can use one), "cpu", "cuda", one GPU such as "cuda:1", or "mps".
        compile: True, False or "auto", which compiles long runs only.
        precision: "float32", "bfloat16" or "auto", which trains convolutions in bfloat16 on a CUDA GPU that has it.
        progress: Whether each stage that takes over a second shows a bar.
        snapshots: Fractions of the run at which the estimator keeps a copy of itself, in `snapshots_`.

    Examples:
        >>> Trainer(epochs=3, batch_size=50).planned(rows=120, steps=999, batch_size=999).steps
        9
    """

    steps: int | None = None
    epochs: float | None = None
    batch_size: int | None = None
    device: str = "auto"
    compile: bool | str = "auto"
    precision: str = "auto"
    progress: bool = False
    snapshots: Sequence[float] = ()

    def torch_device(self) -> torch.device:
        return device_named(self.device)

    def uses_bfloat16(self) -> bool:
        if self.precision != "auto":
            return self.precision == "bfloat16"
        # Never on a CPU: oneDNN's bfloat16 convolutions can be wrong on very small maps (PyTorch issue 163347).
        device = self.torch_device()
        with made_current(device):
            return device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)

    def planned(self, rows: int, steps: int, batch_size: int) -> "Plan":
        """Fill in the blanks for a data set of `rows` rows."""
        if self.batch_size is not None:
            batch_size = self.batch_size
        if self.steps is not None:
            steps = self.steps
        elif self.epochs is not None:
            steps = math.ceil(self.epochs * math.ceil(rows / batch_size))
        return Plan(steps, batch_size, self)


@dataclass(frozen=True)
class Plan:
    steps: int
    batch_size: int
    trainer: Trainer
    #: Names the loop's checkpoint.
    stage: str = "training"
    is_preliminary: bool = False

    def preliminary(self, stage: str, steps: int) -> "Plan":
        """A short stage before the run proper."""
        return Plan(
            steps, self.batch_size, replace(self.trainer, compile=False, snapshots=()), stage, is_preliminary=True
        )


def as_trainer(trainer: Any) -> Trainer:
    if trainer is None:
        return Trainer()
    if not isinstance(trainer, Trainer):
        raise InputError(f"trainer must be a Trainer, not {trainer!r}")
    if trainer.steps is not None:
        check_count("trainer.steps", trainer.steps)
    if trainer.epochs is not None:
        check_number("trainer.epochs", trainer.epochs, positive=True)
    if trainer.batch_size is not None:
        check_count("trainer.batch_size", trainer.batch_size, 2)
    check_choice("trainer.compile", trainer.compile, ("auto", True, False))
    check_choice("trainer.precision", trainer.precision, ("auto", "float32", "bfloat16"))
    check_flag("trainer.progress", trainer.progress)
    if not isinstance(trainer.snapshots, list | tuple):
        raise InputError(f"trainer.snapshots must be a list of fractions, not {trainer.snapshots!r}")
    for fraction in trainer.snapshots:
        check_number("each of trainer.snapshots", fraction)
    trainer.torch_device()
    return trainer
