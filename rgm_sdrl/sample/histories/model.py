"""The sampler's model of people with several rows."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.errors import InputError
from rgm_sdrl.flows import TableFlow
from rgm_sdrl.sample.conditions import Given, read_given
from rgm_sdrl.sample.constraints import Limits
from rgm_sdrl.sample.flow_model import FlowModel
from rgm_sdrl.sample.given_rows import rows_given, with_pooled_values
from rgm_sdrl.sample.histories.identifiers import with_identifiers
from rgm_sdrl.sample.histories.later_rows import LaterRows
from rgm_sdrl.sample.histories.past import Memory
from rgm_sdrl.sample.histories.timeline import Timeline, kept_in_order
from rgm_sdrl.sample.proposals import Proposer
from rgm_sdrl.sample.rules.kinds import Rule

#: A history ends early where this many draws of its next row all break a rule, or pass the last time in training.
_TRIES_A_ROW = 20
#: Names the index that numbers the people, where no column does.
GROUP_INDEX = "group"


@dataclass(eq=False)
class HistoryModel(FlowModel):
    """Two further flows draw histories. That of single rows still embeds, scores and imputes each row on its own."""

    #: Of a person's first row, with the number of their rows as one more column; and its rules.
    first_flow: TableFlow
    first_rules: list[Rule]
    #: None if a person's rows differ in nothing but identifiers.
    later: LaterRows | None
    #: The places of the column of people's ids, of the time, and of all columns that vary within a person.
    group: int | None
    time: int | None
    varying: list[int]
    #: From `renewal_chances`.
    renewals: dict[int, list[float]]
    mean_length: float

    @cached_property
    def memory(self) -> Memory:
        return Memory(self.flow.columns, self.parts, self.varying)

    @property
    def group_label(self) -> Any:
        return None if self.group is None else self.encoding.schema.label(self.group)

    def _varying_among(self, given: Given) -> list[int]:
        is_limited = given.conditions.is_limited
        return [place for place in self.varying if is_limited[:, place].any() or place in given.choices]

    def _read(self, given: Data, count: int) -> Given:
        assert self.ranges is not None
        return read_given(given, count, self.encoding, self.ranges)

    def _first_rows(self, given: Given, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """And the length of each history."""
        width = self.encoding.width
        conditions = Limits.none((len(given.conditions), width + 1))
        conditions[:, :width] = given.conditions
        proposer = Proposer(self.first_flow, self.parts.relaid(width + 1), self.first_rules, given.choices)
        rows = rows_given(proposer, replace(given, conditions=conditions), self.encoding.schema, rng)
        lengths = rows[:, width].astype(int)
        if self.group is not None:  # nothing could tie a second row to one without an id
            lengths[np.isnan(rows[:, self.group])] = 1
        return rows[:, :width], lengths

    def _is_too_late(self, rows: np.ndarray) -> np.ndarray:
        """As a limit, the end of training's time would be met by ever smaller steps, and rows would pile up there."""
        if self.time is None or self.ranges is None:
            return np.zeros(len(rows), bool)
        return rows[:, self.time] > self.parts.as_written(self.ranges)[1, self.time]

    def _histories(
        self, first: np.ndarray, lengths: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """All rows, person by person, and the person of each. All people take their next step together."""
        people = np.arange(len(first))
        if self.later is None:
            return first.repeat(lengths, axis=0), people.repeat(lengths)
        tables, owners = [first], [people]
        proposer = self.later.proposer()
        past = self.memory.after_first(first, lengths)
        failures = np.zeros(len(first), int)
        while (goes_on := (past.position < past.length) & (failures < _TRIES_A_ROW)).any():
            past, people, failures = past[goes_on], people[goes_on], failures[goes_on]
            rows, is_valid = self.later.propose(proposer, self.memory, past, rng)
            is_valid &= ~self._is_too_late(rows)
            tables.append(rows[is_valid])
            owners.append(people[is_valid])
            past = self.memory.after(past, rows).where(is_valid, past)
            failures = np.where(is_valid, 0, failures + 1)
        timeline = Timeline.of(np.concatenate(owners))
        return np.vstack(tables)[timeline.rows], timeline.people

    def _named(self, rows: np.ndarray, people: np.ndarray, seed: int) -> Data:
        schema = self.encoding.schema
        rows = with_identifiers(rows, Timeline.of(people), schema, self.group, self.time, self.renewals, seed)
        table = schema.table(rows, typed=True)
        if self.group is None and isinstance(table, pd.DataFrame):
            return table.set_axis(pd.Index(people, name=GROUP_INDEX))
        return table

    def sample_groups(self, count: int, seed: int, given: Data = None) -> pd.DataFrame:
        """`count` whole people, or one for each row of a DataFrame that is given."""
        if isinstance(given, pd.DataFrame) and count != len(given):
            raise InputError(
                f"given has {len(given)} rows, one for each person, but groups is {count}; make them agree"
            )
        wanted = self._read(given, count)
        for place in self._varying_among(wanted):
            raise InputError(
                f"given names {self.encoding.schema.label(place)!r}, which varies within a person; "
                "give only fixed columns, or leave groups out to draw single rows"
            )
        rng = np.random.default_rng(seed)
        rows, people = self._histories(*self._first_rows(wanted, rng), rng)
        table = self._named(rows, people, seed)
        if not isinstance(table, pd.DataFrame):
            table = pd.DataFrame(table, pd.Index(people, name=GROUP_INDEX))
        return with_pooled_values(table, wanted, people)

    def sample(self, count: int, seed: int, given: Data = None) -> Data:
        """Histories, of which the last is cut short. A condition on single rows gives single rows."""
        if isinstance(given, pd.DataFrame) or self._varying_among(self._read(given, count)):
            return super().sample(count, seed, given)
        rng = np.random.default_rng(seed)
        rows, people = np.empty((0, self.encoding.width)), np.empty(0, int)
        while wanted := count - len(rows):
            first, lengths = self._first_rows(self._read(given, int(wanted / self.mean_length) + 1), rng)
            is_needed = lengths.cumsum() - lengths < wanted
            more_rows, more_people = self._histories(first[is_needed], lengths[is_needed], rng)
            rows = np.vstack([rows, more_rows])[:count]
            people = np.append(people, more_people + people.max(initial=-1) + 1)[:count]
        return self._named(rows, people, seed)

    def impute_people(self, numbers: np.ndarray, people: np.ndarray, seed: int | None) -> np.ndarray:
        """As `impute`, but a fixed column has one value for each person: their own, if any of their rows shows it."""
        kept = self.varying + self.encoding.schema.identifiers
        fixed = [place for place in range(self.encoding.width) if place not in kept]

        def shared(table: np.ndarray) -> np.ndarray:
            of_person = pd.DataFrame(table[:, fixed]).groupby(people).transform("first").to_numpy()
            table[:, fixed] = np.where(np.isnan(table[:, fixed]), of_person, table[:, fixed])
            return table

        table = shared(numbers.astype(float))
        first = np.unique(people, return_index=True)[1]
        first = first[np.isnan(table[first][:, fixed]).any(1)]
        if len(first):
            table[first] = self.impute(table[first], seed)
        table = shared(table)
        if self.time is not None and np.isnan(table[:, self.time]).any():
            filled = self.impute(table, seed)[:, self.time]
            table[:, self.time] = kept_in_order(table[:, self.time], filled, people)
        return self.impute(table, seed)
