"""Draws rows from the flow a column at a time, each within what the rules and the given cells leave open.

A row's weight is the probability, under the flow, of the limits that its given cells set. Weighted rows then follow
the distribution given those cells, wherever these stand in the flow's order (likelihood weighting).
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import ndtr, ndtri

from rgm_sdrl.columns.numerals import half_unit
from rgm_sdrl.columns.quantiles import Marginal, QuantileTransform, normal_scores
from rgm_sdrl.flows.autoregressive import LARGEST_SCORE
from rgm_sdrl.flows.table import SAMPLES_A_BLOCK, TableFlow
from rgm_sdrl.flows.walk import Walk
from rgm_sdrl.rows import blocks
from rgm_sdrl.sample.changes import AsBefore, Change
from rgm_sdrl.sample.constraints import Limits
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.kinds import Lookup, Rule
from rgm_sdrl.training.precision import exact_float32

#: A cell that breaks a rule is drawn anew this often, before its whole row is given up.
_TRIES_A_CELL = 8
#: The log weight of a value that the flow cannot give, when its nearest one stands in; and its fall with the distance.
_LOG_WEIGHT_IF_NEAREST = -7
_FALL_WITH_DISTANCE = 3
_LEAST_LOG_WEIGHT = -500


class Proposals(NamedTuple):
    table: np.ndarray
    log_weights: np.ndarray
    #: For each row, how many rules and given ranges it breaks.
    faults: np.ndarray


class Earlier(NamedTuple):
    """For rows that follow others: the flow's context, and the last known value of each part."""

    context: np.ndarray
    parts: np.ndarray


class Proposer:
    def __init__(
        self,
        flow: TableFlow,
        parts: Parts,
        rules: list[Rule],
        choices: Mapping[int, np.ndarray] = {},
        *,
        drawn: list[int] | None = None,
        changes: Mapping[int, Change] = {},
    ) -> None:
        """`choices` has, for some columns, the values of which each row is given one.

        A flow of later rows has only the `drawn` parts, some as `changes`. The other columns must then be given.
        """
        self.choices = choices
        self.flow = flow
        self.parts = parts
        self.rules = rules
        self.changes = changes
        self.network = flow.for_drawing()
        self.width = flow.width - parts.further
        drawn = list(range(flow.width)) if drawn is None else drawn
        self.marginals = dict(zip(drawn, flow.columns))
        self.order = [drawn[place] for place in self.network.order.tolist()]
        self.rules_by_column: dict[int, list[Rule]] = defaultdict(list)
        for rule in rules:
            for place in rule.columns:
                self.rules_by_column[place].append(rule)

    @exact_float32()
    def __call__(
        self, gaussian: np.ndarray, given: Limits, rng: np.random.Generator, earlier: Earlier | None = None
    ) -> Proposals:
        """`gaussian` is `[rows, parts]`, in the flow's order, and `given` is `[rows, columns]`."""
        given, log_chances = self._with_choices_made(given, rng)
        drawn = []
        for rows in blocks(len(given), SAMPLES_A_BLOCK):
            own = earlier and Earlier(earlier.context[rows], earlier.parts[rows])
            drawn.append(_Rows(self, gaussian[rows], given[rows], rng, own).draw())
        table, log_weights, faults = map(np.concatenate, zip(*drawn))
        return Proposals(table, log_weights - log_chances, faults)

    def _chances(self, place: int, values: np.ndarray) -> np.ndarray:
        """Any would be right, since weights make up for them. The values' own shares waste fewest draws."""
        column = self.flow.columns[place]
        if not column.text:
            return np.full(len(values), 1 / len(values))
        shares = column.intervals(values)[1]
        return shares / shares.sum()

    def _with_choices_made(self, given: Limits, rng: np.random.Generator) -> tuple[Limits, np.ndarray]:
        """And the log of each row's chance to get the values that it got (importance sampling)."""
        log_chances = np.zeros(len(given))
        if self.choices:
            given = given & Limits.none(given.low.shape)  # a copy
        for place, values in self.choices.items():
            chances = self._chances(place, values)
            chosen = rng.choice(len(values), len(given), p=chances)
            given[:, place] = Limits.exactly(values[chosen])
            log_chances += np.log(chances[chosen])
        return given, log_chances


class _Check(NamedTuple):
    """A rule, and the rows in which the column at hand is the last of its columns to be known."""

    rule: Rule
    rows: np.ndarray
    #: For each row, whether one of the rule's columns was given.
    is_given: np.ndarray


class _Rows:
    """One block of rows in the making."""

    def __init__(
        self, proposer: Proposer, gaussian: np.ndarray, given: Limits, rng: np.random.Generator, earlier: Earlier | None
    ) -> None:
        self.proposer = proposer
        self.layout = proposer.parts
        self.gaussian = gaussian
        self.given = given
        self.rng = rng
        self.is_given = given.is_exact
        self.is_known = self.is_given.copy()
        self.table = given.exact_values
        self.parts = np.full((len(given), self.table.shape[1] + self.layout.further), np.nan)
        self.log_weights = np.zeros(len(gaussian))
        self.faults = np.zeros(len(gaussian), int)
        self.previous = self.parts if earlier is None else earlier.parts
        context = proposer.flow.standardized(earlier and earlier.context, len(gaussian))
        self.walk = Walk(proposer.network, len(gaussian), context)

    def draw(self) -> Proposals:
        for points, part in zip(self.gaussian.T, self.proposer.order):
            self.walk.advance(torch.from_numpy(self._settle(part, np.ascontiguousarray(points))))
        return Proposals(self.table, self.log_weights, self.faults)

    def _checks(self, place: int) -> list[_Check]:
        checks = []
        for rule in self.proposer.rules_by_column[place]:
            others = [other for other in rule.columns if other != place]
            rows = np.flatnonzero(self.is_known[:, others].all(1) & ~self.is_given[:, place])
            if len(rows):
                checks.append(_Check(rule, rows, np.any(self.is_given[:, others], axis=1)))
        return checks

    def _column_limits(self, place: int, checks: list[_Check]) -> tuple[Limits, np.ndarray]:
        """And the rows in which they come from given cells, so that their probability counts."""
        given = self.given[:, place]
        limits = given & Limits.none(len(given))
        counts = given.is_limited
        for rule, rows, is_given in checks:
            by_rule = rule.limits(place, self.table[rows])
            if by_rule is not None:
                limits[rows] = limits[rows] & by_rule
                counts[rows] |= is_given[rows] & by_rule.is_limited
        for rule, rows, _ in checks:
            if isinstance(rule, Lookup) and rule.choices is not None and place == rule.target:
                rows = rows[~limits.is_exact[rows]]
                limits[rows] = limits[rows] & Limits.exactly(rule.drawn(self.table[rows], self.rng))
        limits.missing &= ~given.present

        # Limits that an equation sets lie within rounding of one value.
        with np.errstate(invalid="ignore"):
            half = half_unit(self.layout.decimals.get(place), 1e3 * np.abs(limits.low))
            is_narrow = (limits.low < limits.high) & (limits.high - limits.low < 2 * half)
        if is_narrow.any():
            middles = self.layout.snapped(place, (limits.low[is_narrow] + limits.high[is_narrow]) / 2)
            limits.low[is_narrow] = limits.high[is_narrow] = middles
        return limits, counts

    def _part_limits(self, part: int, place: int, limits: Limits) -> Limits:
        low, high = (self.layout.part_for(part, ends, self.table, self.parts) for ends in (limits.low, limits.high))
        if part == place:
            return Limits(low, high, limits.present, limits.missing)
        is_missing = np.isnan(self.parts[:, place])  # a later digit follows the first
        return Limits(np.fmax(low, -np.inf), np.fmin(high, np.inf), ~is_missing, is_missing)

    def _settle(self, part: int, points: np.ndarray) -> np.ndarray:
        """Draws a part, and its column if that is then complete. Returns its scores."""
        place = self.layout.column_of(part)
        checks = self._checks(place)
        limits, counts = self._column_limits(place, checks)
        of_part = self._part_limits(part, place, limits)
        rows = np.arange(len(points))
        scores, log_masses = self._propose(part, points, of_part, counts, rows)
        self.log_weights += np.where(counts, log_masses, 0)
        if part != self.layout.of_column(place)[-1]:
            return scores

        for tries_left in range(_TRIES_A_CELL, -1, -1):
            values = self.layout.column_from(place, self.table[rows], self.parts[rows])
            is_fixed = (limits.low[rows] == limits.high[rows]) & ~np.isnan(values)
            self.table[rows, place] = np.where(is_fixed, limits.low[rows], values)
            rows = self._worth_another_try(checks, rows)
            if not len(rows) or not tries_left:
                break
            points = self.rng.standard_normal(len(rows))
            scores[rows] = self._propose(part, points, of_part[rows], counts[rows], rows)[0]

        self.faults += ~self.given[:, place].allow(self.table[:, place])
        for rule, rows, _ in checks:
            self.faults[rows] += rule.broken(self.table[rows])
        self.is_known[:, place] = True
        return scores

    def _worth_another_try(self, checks: list[_Check], rows: np.ndarray) -> np.ndarray:
        """A clash with a given cell is not: it is evidence against the row's earlier cells."""
        broken = [np.zeros(0, int)]
        for check in checks:
            own = np.intersect1d(check.rows[~check.is_given[check.rows]], rows, assume_unique=True)
            if len(own):
                broken.append(own[check.rule.broken(self.table[own])])
        return np.unique(np.concatenate(broken))

    def _propose(
        self, part: int, points: np.ndarray, limits: Limits, counts: np.ndarray, rows: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fills in a part in `rows`. Returns its scores, and the log probability of its limits where that `counts`."""
        column = self.proposer.marginals[part]
        change = self.proposer.changes.get(part)
        if change:
            limits = change.limits(limits, self.previous[rows, part])
        scores = np.zeros(len(rows))
        cells = np.full(len(rows), np.nan)
        log_masses = np.zeros(len(rows))
        uniform = ndtr(points)

        # A rule on values leaves the chance of a missing value as it is, so a free draw decides that.
        held = limits.is_exact | (counts & limits.present)
        free = np.flatnonzero(~held)
        if len(free):
            # A slice spares the walk a copy of its units.
            walked = slice(None) if len(free) == len(self.table) else torch.from_numpy(rows[free])
            scores[free] = self.walk.free(torch.from_numpy(points[free]), walked).numpy()
            cells[free] = column.cells(scores[free])
            held[free] = ~limits[free].allow(cells[free]) | (counts[free] & ~np.isnan(cells[free]))
            uniform[free] = self.rng.random(len(free))

        if held.any():
            own = limits[held]
            starts, ends, log_nearness = _rank_intervals(column, own)
            draw = self.walk.within(*map(torch.from_numpy, (starts, ends, uniform[held], rows[held])))
            is_value = own.low == own.high
            scores[held] = np.where(is_value & ~own.missing, ndtri((starts + ends) / 2), draw.scores.numpy())
            scores = np.nan_to_num(scores).clip(-LARGEST_SCORE, LARGEST_SCORE)
            cells[held] = np.where(own.missing, np.nan, np.where(is_value, own.low, column.cells(scores[held])))
            log_masses[held] = np.fmax(draw.log_mass.numpy(), _LEAST_LOG_WEIGHT) + log_nearness
        if isinstance(change, AsBefore) and isinstance(column, QuantileTransform):
            repeats = cells == self.previous[rows, part]
            cells[repeats] = change.other_than(cells[repeats], column, self.rng)
            scores[repeats] = normal_scores([column], cells[repeats, None])[:, 0]
        self.parts[rows, part] = change.values(cells, self.previous[rows, part]) if change else cells
        return scores, log_masses


def _rank_intervals(column: Marginal, limits: Limits) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Their starts and ends. Where the limits hold no value of the column, the nearest stands in, at a low weight."""
    starts, ends = column.ranks_between(limits.low, limits.high)
    is_empty = ~(ends > starts) & ~limits.missing
    log_nearness = np.zeros(len(starts))
    wanted = np.where(limits.missing, np.nan, np.where(limits.low > -np.inf, limits.low, limits.high))
    replaced = is_empty | limits.missing
    if replaced.any():
        starts[replaced], widths = column.intervals(wanted[replaced])
        ends[replaced] = starts[replaced] + widths
    if is_empty.any():
        nearest = column.cells(ndtri((starts[is_empty] + ends[is_empty]) / 2))
        distances = np.nan_to_num(np.abs(nearest - wanted[is_empty]) / half_unit(column.decimals, 1))
        log_nearness[is_empty] = _LOG_WEIGHT_IF_NEAREST - _FALL_WITH_DISTANCE * np.log1p(distances)
    return starts, ends, log_nearness
