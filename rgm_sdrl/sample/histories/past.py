"""What a row is drawn from: its person's earlier rows, summed up as the context of a flow."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np
import pandas as pd

from rgm_sdrl.columns.quantiles import Marginal, QuantileTransform, normal_scores
from rgm_sdrl.sample.histories.timeline import Timeline
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.kinds import comparable
from rgm_sdrl.validation.ablation import in_use

#: A level, or a missing value, gets an indicator if this share of the rows have it.
_INDICATED_SHARE = 0.02


@dataclass
class Past:
    """Each array has an entry for each row that is to come."""

    #: How many rows its person has had, and will have in all.
    position: np.ndarray
    length: np.ndarray
    #: Each column's last known value.
    latest: np.ndarray
    #: The `features` of the row before, and their sums over all earlier rows.
    previous: np.ndarray
    sums: np.ndarray

    def __getitem__(self, index: np.ndarray) -> "Past":
        return Past(*(getattr(self, each.name)[index] for each in fields(self)))

    def where(self, is_kept: np.ndarray, other: "Past") -> "Past":
        pairs = ((getattr(self, each.name), getattr(other, each.name)) for each in fields(self))
        return Past(*(np.where(is_kept, own.T, others.T).T for own, others in pairs))


@dataclass
class Memory:
    """Describes rows by the marginals of a flow of single rows, whose `parts` they are."""

    marginals: list[Marginal]
    parts: Parts
    #: The places of the columns that vary within a person.
    varying: list[int]

    @cached_property
    def _indicated(self) -> list[tuple[int, float]]:
        """Parts, each with a value that its score would not set apart."""
        indicated = []
        for part, column in enumerate(self.marginals):
            if column.missing_share >= _INDICATED_SHARE:
                indicated.append((part, -np.inf))
            if isinstance(column, QuantileTransform) and column.text and column.levels > 2:
                is_common = (np.diff(column.edges) >= _INDICATED_SHARE) & ~np.isnan(column.values)
                indicated += [(part, value) for value in column.values[is_common]]
        return indicated

    @cached_property
    def _varies(self) -> np.ndarray:
        """For each feature."""
        parts = [*range(len(self.marginals)), *(part for part, _ in self._indicated)]
        return np.isin([self.parts.column_of(part) for part in parts], self.varying)

    def features(self, table: np.ndarray) -> np.ndarray:
        parts = self.parts.split(table)
        indicators = [comparable(parts[:, part]) == value for part, value in self._indicated]
        return np.column_stack([normal_scores(self.marginals, parts), *indicators])

    def after_first(self, first: np.ndarray, lengths: np.ndarray) -> Past:
        features = self.features(first)
        return Past(np.ones_like(lengths), lengths, first, features, features)

    def after(self, past: Past, rows: np.ndarray) -> Past:
        features = self.features(rows)
        latest = np.where(np.isnan(rows), past.latest, rows)
        return Past(past.position + 1, past.length, latest, features, past.sums + features)

    def of_later_rows(self, table: np.ndarray, timeline: Timeline) -> Past:
        """What `after_first` and `after` would give for real rows, all at once."""
        features = self.features(table[timeline.rows])
        sums = pd.DataFrame(features).groupby(timeline.people).cumsum().to_numpy()
        later = timeline.later
        lengths = timeline.lengths.repeat(timeline.lengths)[later]
        latest = timeline.latest(table)[later - 1]
        return Past(timeline.positions[later], lengths, latest, features[later - 1], sums[later - 1])

    def context(self, past: Past) -> np.ndarray:
        remaining = past.length - past.position
        counts = [np.log(past.position), np.log(remaining), past.position == 1, remaining == 1]
        means = past.sums[:, self._varies] / past.position[:, None]
        return np.column_stack([*counts, past.previous, means * in_use("the mean of earlier rows")])
