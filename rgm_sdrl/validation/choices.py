"""What an estimator tried, what won, and by how much: its `choices_`."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from rgm_sdrl.validation.compare import clearly_better, standard_error


def _words(value: Any) -> str:
    if isinstance(value, list | tuple):
        return ", ".join(map(_words, value)) or "none"
    return f"{value:.3g}" if isinstance(value, float) else str(value)


@dataclass
class Choice:
    """One decision. Without `losses`, it was read off the data, and nothing was compared."""

    winner: Any
    #: What the losses are, or what else the decision rests on, in a few words.
    basis: str = ""
    #: Of each candidate, the winner among them. Lower is better.
    losses: dict[Any, float] = field(default_factory=dict)
    #: Of the margin, where the losses are means over rows.
    standard_error: float | None = None

    @property
    def runner_up(self) -> Any:
        others = (name for name in self.losses if name != self.winner)
        return min(others, key=self.losses.__getitem__, default=None)

    @property
    def margin(self) -> float:
        """The runner-up's loss less the winner's. It is negative where a simpler candidate was not clearly beaten."""
        return self.losses[self.runner_up] - self.losses[self.winner] if len(self.losses) > 1 else math.nan

    def __str__(self) -> str:
        if len(self.losses) < 2:
            return _words(self.winner) + (f" ({self.basis})" if self.basis else "")
        margin = f"{self.margin:.2g}" + ("" if self.standard_error is None else f" ± {self.standard_error:.1g}")
        rival = f"{_words(self.runner_up)}, the best of {len(self.losses) - 1} other(s)"
        return f"{_words(self.winner)} ({self.basis} {self.losses[self.winner]:.3g}; margin {margin} over {rival})"


def choose(
    losses: Mapping[Any, ArrayLike],
    basis: str,
    *,
    errors: float = 0,
    margin: float = 0,
    groups: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Choice:
    """The first candidate that the best is not `clearly_better` than, so list the simplest first.

    `losses` has each candidate's loss on the same held-out rows. One that is not finite somewhere comes last.

    Examples:
        >>> losses = {"line": [1.0, 2.0, 3.0], "curve": [1.5, 1.0, 2.9]}
        >>> choose(losses, "squared error").winner, choose(losses, "squared error", errors=1).winner
        ('curve', 'line')
    """
    rows = {name: np.asarray(values, float) for name, values in losses.items()}
    usable = {name: values for name, values in rows.items() if np.isfinite(values).all()}
    means = {name: float(np.average(usable[name], weights=weights)) if name in usable else math.inf for name in rows}
    best = min(means, key=means.__getitem__)
    unbeaten = (
        name
        for name, values in usable.items()
        if not clearly_better(rows[best], values, errors=errors, margin=margin, groups=groups, weights=weights)
    )
    choice = Choice(next(unbeaten, best), basis, means)
    if len(usable) > 1:
        choice.standard_error = standard_error(rows[choice.runner_up] - rows[choice.winner], groups, weights)
    return choice


@dataclass(eq=False, repr=False)
class Choices(dict[str, Any]):
    """A dict from each question to its answer. Print it for the margins, or call `table` for every candidate.

    Examples:
        >>> choices = Choices({"model": Choice("curve", "squared error", {"line": 2.0, "curve": 1.5})})
        >>> choices["model"]
        'curve'
        >>> print(choices)
        model: curve (squared error 1.5; margin 0.5 over line, the best of 1 other(s))
    """

    made: dict[str, Choice] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.update({question: choice.winner for question, choice in self.made.items()})

    def __str__(self) -> str:
        return "\n".join(f"{question}: {choice}" for question, choice in self.made.items())

    def table(self) -> pd.DataFrame:
        """A row for each candidate of each question."""
        rows = [
            (question, _words(name), name == choice.winner, loss, choice.basis)
            for question, choice in self.made.items()
            for name, loss in (choice.losses.items() or [(choice.winner, math.nan)])
        ]
        return pd.DataFrame(rows, columns=["question", "candidate", "chosen", "loss", "basis"])
