"""The distribution of a row given its person's earlier ones, and how it is fitted."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rgm_sdrl.columns.privacy.blurring import blurred_table
from rgm_sdrl.flows import TableFlow
from rgm_sdrl.flows.fitting import FittedFlow
from rgm_sdrl.sample.constraints import Limits
from rgm_sdrl.sample.flow_model import FlowModel, fit_parts
from rgm_sdrl.sample.histories.changes import AsBefore, Change, Difference, best_change, difference_for
from rgm_sdrl.sample.histories.past import Memory, Past
from rgm_sdrl.sample.histories.timeline import Timeline
from rgm_sdrl.sample.model import Training
from rgm_sdrl.sample.proposals import Earlier, Proposer
from rgm_sdrl.sample.reparametrization import Parts
from rgm_sdrl.sample.rules.facts import Facts
from rgm_sdrl.sample.rules.kinds import Rule, comparable
from rgm_sdrl.sample.rules.sums import entropy
from rgm_sdrl.sample.rules.training_range import range_rules
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice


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
        known = comparable(past.first)
        known[:, memory.varying] = np.nan
        given = Limits.exactly(known)
        for place, least in self.least_rises.items():
            given.low[:, place] = np.fmax(past.latest[:, place] + least, -np.inf)
        earlier = Earlier(memory.context(past), self.parts.split(past.latest))
        drawn = proposer(rng.standard_normal((len(known), self.flow.width)), given, rng, earlier)
        # As a limit, the end of time would be met by ever smaller steps, and rows would pile up before it.
        is_late = drawn.table[:, memory.time] > memory.end if memory.time is not None else False
        return drawn.table, (drawn.faults == 0) & ~np.asarray(is_late)


class FittedLaterRows(NamedTuple):
    model: LaterRows
    fitted: FittedFlow
    choices: dict[str, Choice]


def _least_rises(facts: Facts, timeline: Timeline, memory: Memory) -> dict[int, float]:
    rises = {}
    for place in set(memory.varying) & set(facts.quantities):
        cells = facts.table[:, place]
        if place == memory.time or timeline.never_falls(cells):
            # Less than a unit, so that rounding cannot take a true step for too small.
            rises[place] = 0.75 * facts.unit(place) if (timeline.steps(cells) > 0).all() else 0.0
    return rises


def _parts_for(model: FlowModel, memory: Memory, table: np.ndarray, latest: np.ndarray) -> Parts:
    """A date keeps its digits where weekdays and hours say more about it than the gap since the last one does."""
    time = memory.time
    if time is None or time not in model.parts.calendars:
        return model.parts
    week, *digits = model.parts.of_column(time)
    values, previous = model.parts.split(table), model.parts.split(latest)
    by_digits = entropy(values[:, week] - previous[:, week], 1)
    for part in digits:
        choice = best_change(values[:, part], previous[:, part], values[:, part], is_quantity=False)[1]
        by_digits += choice.losses[choice.winner]
    gaps = table[:, time] - latest[:, time]
    keeps_digits = by_digits < entropy(gaps, memory.unit) and in_use("the weekday and hour of later rows")
    return model.parts if keeps_digits else model.parts.relaid(len(table.T), without_calendar=time)


def _rules(model: FlowModel, later: LaterRows, memory: Memory) -> list[Rule]:
    """A column that rises in every row, such as an age, may pass training's range."""
    assert model.ranges is not None
    unbounded = [place for place, least in later.least_rises.items() if least or place == memory.time]
    marginals = dict(zip(later.drawn, later.flow.columns))
    bounded = {place: marginals[place] for place in memory.varying if place not in unbounded}
    drifting = [part for part, change in later.changes.items() if isinstance(change, Difference)]
    return model.relations + range_rules(model.parts.as_written(model.ranges), later.parts, bounded, drifting)


def fit_later_rows(
    sampler: Any, training: Training, model: FlowModel, timeline: Timeline, memory: Memory, length: float, seeds: Seeds
) -> FittedLaterRows:
    """`model` is that of whole rows, whose rules and formulas it keeps."""
    facts = training.facts
    past = memory.of_later_rows(facts.table, timeline)
    rows = timeline.rows[timeline.later]
    parts = _parts_for(model, memory, facts.table[rows], past.latest)
    values, previous = parts.split(facts.table[rows]), parts.split(past.latest)
    drawn = sorted(part for place in memory.varying for part in parts.of_column(place))
    owners = training.owners(parts, rows)
    cells = blurred_table(
        values, [owners[part] if part in drawn else None for part in range(len(owners))], seeds["values"]
    )

    changes: dict[int, Change] = {}
    choices = {}
    for part in drawn:
        own = values[:, part], previous[:, part]
        if part == memory.time:
            change: Change | None = difference_for(own[0], cells[:, part])
        else:
            change, choice = best_change(*own, cells[:, part], is_quantity=part in facts.quantities)
            if change is not None and part == parts.column_of(part):
                choices[f"{facts.name(part)} from row to row"] = choice
        if isinstance(change, AsBefore):
            cells[:, part] = np.where(own[0] == own[1], change.cells(*own), cells[:, part])
        elif change is not None:
            cells[:, [part]] = blurred_table(change.cells(*own)[:, None], [owners[part]], seeds[f"change {part}"])
        if change is not None:
            changes[part] = change

    fitted = fit_parts(
        sampler,
        cells,
        facts.schema.text,
        parts,
        model.relations,
        drawn=drawn,
        first=[] if memory.time is None or memory.time in parts.formulas else [memory.time],
        context=memory.context(past),
        people=timeline.people[timeline.later],
        totals_of=np.where([part in changes for part in drawn], np.nan, values[:, drawn]),
        length=length,
        random_state=seeds["flow"],
    )
    later = LaterRows(fitted.flow, parts, drawn, changes, _least_rises(facts, timeline, memory), [])
    return FittedLaterRows(replace(later, rules=_rules(model, later, memory)), fitted, choices)
