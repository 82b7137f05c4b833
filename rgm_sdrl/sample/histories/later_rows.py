"""The distribution of a row given its person's earlier ones, and how it is fitted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rgm_sdrl.columns.privacy.blurring import blurred
from rgm_sdrl.errors import listed
from rgm_sdrl.flows import TableFlow
from rgm_sdrl.flows.fitting import FittedFlow
from rgm_sdrl.sample.changes import AsBefore, Change, Difference, best_change, difference_for
from rgm_sdrl.sample.constraints import Limits
from rgm_sdrl.sample.flow_model import FlowModel, fit_parts
from rgm_sdrl.sample.histories.past import Memory, Past
from rgm_sdrl.sample.histories.timeline import Timeline
from rgm_sdrl.sample.model import Training
from rgm_sdrl.sample.proposals import Earlier, Proposer
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Rule, comparable
from rgm_sdrl.sample.rules.sums import entropy
from rgm_sdrl.sample.training_range import range_rules
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice

#: This flow has most to learn, so it trains for this many times a table's usual steps.
_LENGTH = 1.5
Blur = Callable[[np.ndarray], np.ndarray]


@dataclass(eq=False)
class LaterRows:
    flow: TableFlow
    parts: Parts
    #: The part behind each of the flow's columns; and by part, the change that it is learnt by, if any.
    drawn: list[int]
    changes: dict[int, Change]
    #: For each column that never falls, by its place: the least that it rises from one row to the next.
    least_rises: dict[int, float]
    rules: list[Rule]

    def proposer(self) -> Proposer:
        return Proposer(self.flow, self.parts, self.rules, drawn=self.drawn, changes=self.changes)

    def propose(
        self, proposer: Proposer, memory: Memory, past: Past, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """A next row for each past, and whether it keeps the rules."""
        known = comparable(past.latest)
        known[:, memory.varying] = np.nan
        given = Limits.exactly(known)
        for place, least in self.least_rises.items():
            given.low[:, place] = np.fmax(past.latest[:, place] + least, -np.inf)
        earlier = Earlier(memory.context(past), self.parts.split(past.latest))
        drawn = proposer(rng.standard_normal((len(known), self.flow.width)), given, rng, earlier)
        return drawn.table, drawn.faults == 0


class FittedLaterRows(NamedTuple):
    model: LaterRows
    fitted: FittedFlow
    choices: dict[str, Choice]


def _least_rises(facts: Facts, timeline: Timeline, varying: list[int], time: int | None) -> dict[int, float]:
    rises = {}
    for place in sorted(set(varying) & set(facts.quantities)):
        cells = facts.table[:, place]
        if place == time or timeline.never_falls(cells):
            # Less than a unit, so that rounding cannot take a true step for too small.
            rises[place] = 0.75 * facts.unit(place) if (timeline.steps(cells) > 0).all() else 0.0
    return rises


def _parts_for(facts: Facts, parts: Parts, time: int | None, table: np.ndarray, latest: np.ndarray) -> Parts:
    """A date keeps its digits where weekdays and hours say more about it than the gap since the last one does."""
    if time is None or time not in parts.calendars:
        return parts
    week, *digits = parts.of_column(time)
    values, previous = parts.split(table), parts.split(latest)
    by_digits = entropy(values[:, week] - previous[:, week], 1)
    for part in digits:
        choice = best_change(values[:, part], previous[:, part], values[:, part], is_quantity=False)[1]
        by_digits += choice.losses[choice.winner]
    by_gap = entropy(table[:, time] - latest[:, time], facts.unit(time))
    if by_digits < by_gap and in_use("the weekday and hour of later rows"):
        return parts
    return parts.relaid(facts.schema.width, without_calendar=time)


def _cells(change: Change, values: np.ndarray, previous: np.ndarray, hidden: np.ndarray, blur: Blur) -> np.ndarray:
    """What the flow learns, without anyone's own value or step. `hidden` is the blurred values."""
    cells = change.cells(values, previous)
    return np.where(values == previous, cells, hidden) if isinstance(change, AsBefore) else blur(cells)


def _rules(model: FlowModel, later: LaterRows, varying: list[int], time: int | None) -> list[Rule]:
    """A column that rises in every row, such as an age, may pass training's range."""
    assert model.ranges is not None
    unbounded = [place for place, least in later.least_rises.items() if least or place == time]
    marginals = dict(zip(later.drawn, later.flow.columns))
    bounded = {place: marginals[place] for place in varying if place not in unbounded}
    drifting = [part for part, change in later.changes.items() if isinstance(change, Difference)]
    return model.relations + range_rules(model.parts.as_written(model.ranges), later.parts, bounded, drifting)


def fit_later_rows(
    sampler: Any,
    training: Training,
    model: FlowModel,
    timeline: Timeline,
    memory: Memory,
    time: int | None,
    seeds: Seeds,
) -> FittedLaterRows:
    """`model` is that of single rows, whose rules and formulas it keeps."""
    facts = training.facts
    past = memory.of_later_rows(facts.table, timeline)
    rows = timeline.rows[timeline.later]
    parts = _parts_for(facts, model.parts, time, facts.table[rows], past.latest)
    values, previous = parts.split(facts.table[rows]), parts.split(past.latest)
    drawn = sorted(part for place in memory.varying for part in parts.of_column(place))
    owners = training.owners(parts, rows)
    rng = np.random.default_rng(seeds["blurring"])

    cells = values.copy()
    changes: dict[int, Change] = {}
    choices = {}
    for part in drawn:
        people = owners[part]
        blur: Blur = np.copy if people is None else partial(blurred, people=people, rng=rng)
        cells[:, part] = blur(values[:, part])
        own = values[:, part], previous[:, part], cells[:, part]
        if part == time:
            changes[part] = difference_for(values[:, part], cells[:, part])
        else:
            change, choice = best_change(*own, is_quantity=part in facts.quantities)
            if change is None:
                continue
            changes[part] = change
            if part == parts.column_of(part):
                choices[f"{facts.name(part)} from row to row"] = choice
        cells[:, part] = _cells(changes[part], *own, blur)

    fitted = fit_parts(
        sampler,
        cells,
        facts.schema.text,
        parts,
        model.relations,
        drawn=drawn,
        first=listed(time),
        context=memory.context(past),
        people=timeline.people[timeline.later],
        totals_of=np.where([part in changes for part in drawn], np.nan, values[:, drawn]),
        length=_LENGTH,
        random_state=seeds["flow"],
    )
    later = LaterRows(fitted.flow, parts, drawn, changes, _least_rises(facts, timeline, memory.varying, time), [])
    return FittedLaterRows(replace(later, rules=_rules(model, later, memory.varying, time)), fitted, choices)
