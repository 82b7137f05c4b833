"""What the flow learns in place of a value that persists from row to row: how it differs from the one before.

Each kind of change turns values into the flow's cells and back, given `previous`: the person's last known values.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from rgm_sdrl.columns.numerals import fewest_decimals, half_unit
from rgm_sdrl.columns.quantiles import QuantileTransform
from rgm_sdrl.sample.constraints import Limits
from rgm_sdrl.sample.rules.sums import entropy
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice

#: A change hides the value itself from later columns, so it must save this many nats, or this share of the entropy.
_WORTHWHILE_SAVING = 0.35
_WORTHWHILE_SHARE = 1 / 3
_AS_IT_IS = "its value"


@dataclass(frozen=True)
class AsBefore:
    """The value itself, or one further value that stands for the previous one."""

    #: Of the values. The further one lies above it.
    largest: float
    name: ClassVar[str] = "as before, or a new value"

    def cells(self, values: np.ndarray, previous: np.ndarray) -> np.ndarray:
        return np.where(values == previous, self.largest + 1, values)

    def values(self, cells: np.ndarray, previous: np.ndarray) -> np.ndarray:
        return np.where(cells > self.largest, previous, cells)

    def limits(self, limits: Limits, previous: np.ndarray) -> Limits:
        """An interval of values is none of cells, so only an exact value carries over."""
        cells = self.cells(np.where(limits.low == limits.high, limits.low, np.nan), previous)
        return replace(Limits.between(cells, cells), present=limits.present, missing=limits.missing)

    def other_than(self, previous: np.ndarray, column: QuantileTransform, rng: np.random.Generator) -> np.ndarray:
        """Cells by their shares, for rows whose "new" value was drawn as the previous one, and would be no change."""
        shares = np.where(column.values <= self.largest, column.counts, 0)
        ends = shares.cumsum()
        places = column.places(previous)
        marks = rng.random(len(previous)) * (ends[-1] - shares[places])
        marks += shares[places] * (marks >= ends[places] - shares[places])
        return np.where(shares[places] < ends[-1], column.values[np.searchsorted(ends[:-1], marks, "right")], previous)


@dataclass(frozen=True)
class Difference:
    #: Takes the place of the previous value, for a person who has had none.
    usual: float
    decimals: int | None
    name: ClassVar[str] = "its difference"

    def _known(self, previous: np.ndarray) -> np.ndarray:
        return np.where(np.isnan(previous), self.usual, previous)

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        return values if self.decimals is None else values.round(self.decimals) + 0.0

    def cells(self, values: np.ndarray, previous: np.ndarray) -> np.ndarray:
        return self._rounded(values - self._known(previous))

    def values(self, cells: np.ndarray, previous: np.ndarray) -> np.ndarray:
        return self._rounded(self._known(previous) + cells)

    def limits(self, limits: Limits, previous: np.ndarray) -> Limits:
        return replace(limits, low=self.cells(limits.low, previous), high=self.cells(limits.high, previous))


Change = AsBefore | Difference


def difference_for(values: np.ndarray, blurred: np.ndarray) -> Difference:
    return Difference(float(np.nanmedian(blurred)), fewest_decimals(values[~np.isnan(values)]))


def _are_codes(values: np.ndarray) -> bool:
    """A few numbers with uneven gaps. One of them plus the difference of two others is none."""
    column = QuantileTransform.fit(values[~np.isnan(values)])
    gaps = np.diff(column.values)
    return bool(column.levels) and not np.allclose(gaps, gaps[:1])


def best_change(
    values: np.ndarray, previous: np.ndarray, blurred: np.ndarray, is_quantity: bool
) -> tuple[Change | None, Choice]:
    """The one whose cells have the least entropy, or None to learn the values as they are.

    What it stores comes from `blurred`: the values, without anyone's own.
    """
    if np.isnan(values).all():
        return None, Choice(_AS_IT_IS)
    candidates: list[Change] = [AsBefore(float(np.nanmax(blurred)))]
    if is_quantity and not _are_codes(values):
        candidates.append(difference_for(values, blurred))
    changes = {change.name: change for change in candidates if in_use(f"learning a column by {change.name}")}

    present = values[~np.isnan(values)]
    unit = 2 * half_unit(fewest_decimals(present), np.abs(present).max() or 1)
    entropies = {_AS_IT_IS: entropy(values, unit)}
    entropies |= {name: entropy(change.cells(values, previous), unit) for name, change in changes.items()}
    best = min(entropies, key=lambda name: round(entropies[name], 2))
    own = entropies[_AS_IT_IS]
    winner = best if entropies[best] < own - min(_WORTHWHILE_SAVING, _WORTHWHILE_SHARE * own) else _AS_IT_IS
    return changes.get(winner), Choice(winner, "entropy", entropies)
