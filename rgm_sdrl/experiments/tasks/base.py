"""The shape of a task."""

from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np


@dataclass
class Outcome:
    metrics: dict[str, float]
    #: What the figures are drawn from. Their names decide which figures a run gets.
    arrays: dict[str, np.ndarray] = field(default_factory=dict)
    caveats: list[str] = field(default_factory=list)
    #: What the model did with the data. Unlike caveats, they do not qualify the metrics.
    remarks: list[str] = field(default_factory=list)


class Task(Protocol):
    training_rows: int

    def fit(self) -> Any:
        """Returns the model that the run keeps."""

    def evaluate(self) -> Outcome: ...


def as_rows(data: Any) -> Any:
    """Images as flat rows."""
    return data.reshape(len(data), -1) if isinstance(data, np.ndarray) and data.ndim > 2 else data
