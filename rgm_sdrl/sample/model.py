"""What the sampler asks of the model behind it."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data, Matrix
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.groups import Groups
from rgm_sdrl.columns.privacy.blurring import blurred_table
from rgm_sdrl.columns.privacy.people import People
from rgm_sdrl.columns.statistics import extremes
from rgm_sdrl.rows import take
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.validation.choices import Choice


@dataclass
class Training:
    """The rows that a model is fitted to."""

    encoding: Encoding
    numbers: Matrix
    #: The table as the user gave it.
    data: Data
    #: Marks the columns whose lone extremes must not be stored, and `numbers` without those or anyone's own values.
    is_private: np.ndarray
    without_extremes: Matrix
    people: People
    groups: Groups | None

    @cached_property
    def facts(self) -> Facts:
        return Facts.of(self.encoding.schema, self.numbers, self.people)

    def owners(self, parts: Parts, rows: np.ndarray | slice = slice(None)) -> list[np.ndarray | None]:
        """For each part, the people of these rows, or None if it stays as it is."""
        of_columns = [take(people, rows) for people in self.people.of_each(self.is_private)]
        return [of_columns[parts.column_of(part)] for part in range(self.encoding.used_width + parts.further)]

    def split(self, parts: Parts, seed: int) -> tuple[Matrix, Matrix]:
        """The parts, and those blurred. Blurred columns would break their sums, and dates leave their weekdays."""
        exact = parts.split(self.encoding.narrowed(self.numbers))
        return exact, blurred_table(exact, self.owners(parts), seed)

    @property
    def ranges(self) -> np.ndarray:
        return extremes(self.encoding.narrowed(self.without_extremes))


@dataclass(eq=False)
class SamplerModel(ABC):
    """Maps between a Gaussian and a table. It takes rows as `encoding.numbers` gives them, and gives the user's own."""

    encoding: Encoding
    #: The width of `transform`.
    n_components: int
    #: `[2, used columns]`: the least and the greatest value that a sample may have. None is no limit.
    ranges: np.ndarray | None
    #: The value of the sampler's option `model`.
    name: ClassVar[str]

    @classmethod
    @abstractmethod
    def fit(cls, sampler: Any, training: Training, n_components: int | None, seeds: Seeds) -> "Fitted":
        """Under the options of `sampler`. An `n_components` of None is all."""

    @abstractmethod
    def transform(self, numbers: Matrix) -> np.ndarray: ...

    @abstractmethod
    def inverse_transform(self, Z: Data) -> Data: ...

    @abstractmethod
    def sample(self, count: int, seed: int, given: Data = None) -> Data: ...

    @property
    @abstractmethod
    def most_evaluated_rows(self) -> float: ...

    @abstractmethod
    def evaluate(self, numbers: Matrix, rows: int) -> dict[str, float]:
        """RGM's terms, on at most `rows` of the rows."""

    @abstractmethod
    def paired_costs(self, numbers: Matrix) -> tuple[np.ndarray, np.ndarray]:
        """c_X between the rows' images, and c_Y between the rows, which agree under an isomorphism."""


class Fitted(NamedTuple):
    model: SamplerModel
    history: pd.DataFrame
    steps: int
    snapshots: dict[int, SamplerModel]
    choices: dict[str, Choice]
