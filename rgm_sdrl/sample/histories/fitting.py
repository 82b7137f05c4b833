"""Fits a `HistoryModel`: a flow of single rows, one of people with their first rows, and one of their later rows."""

from dataclasses import fields, replace
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.privacy.blurring import blurred_table
from rgm_sdrl.flows.fitting import FittedFlow
from rgm_sdrl.sample.flow_model import FlowModel, conditioned_places, fit_parts
from rgm_sdrl.sample.histories.identifiers import renewal_chances
from rgm_sdrl.sample.histories.later_rows import fit_later_rows
from rgm_sdrl.sample.histories.model import HistoryModel
from rgm_sdrl.sample.histories.timeline import Timeline, find_time
from rgm_sdrl.sample.model import Fitted, SamplerModel, Training
from rgm_sdrl.sample.rules.kinds import Rule
from rgm_sdrl.sample.training_range import range_rules
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.validation.choices import Choice

#: Later rows are learnt from as many people as have about this many, which bounds the memory of their contexts.
_MOST_ROWS = 250_000


def _fit_people(
    sampler: Any, training: Training, model: FlowModel, timeline: Timeline, seeds: Seeds
) -> tuple[FittedFlow, list[Rule], np.ndarray]:
    """The flow, its rules, and the lengths that it has learnt."""
    assert model.ranges is not None
    width = training.encoding.width
    lengths = timeline.lengths[:, None].astype(float)
    if sampler.protect is not False:
        lengths = blurred_table(lengths, [np.arange(len(lengths))], seeds["lengths"])
    exact, first = (each[timeline.rows[timeline.starts]] for each in training.split(model.parts, seeds["blurring"]))
    parts = model.parts.relaid(width + 1)
    fitted = fit_parts(
        sampler,
        np.insert(first, width, lengths[:, 0], axis=1),
        training.encoding.is_text,
        parts,
        model.relations,
        first=conditioned_places(sampler, training),
        totals_of=np.insert(exact, width, timeline.lengths, axis=1),
        length=1,
        random_state=seeds["flow"],
    )
    ranges = np.column_stack([model.parts.as_written(model.ranges), [lengths.min(), lengths.max()]])
    marginals = dict(enumerate(fitted.flow.columns[: width + 1]))
    return fitted, model.relations + range_rules(ranges, parts, marginals), lengths


def _learnt_from(timeline: Timeline, longest: float, seed: int) -> Timeline:
    """No sample is longer than `longest`, so the rest of a huge group would only outweigh everyone else."""
    timeline = timeline.of_some(timeline.positions < max(longest, 2))
    order = np.random.default_rng(seed).permutation(len(timeline.lengths))
    is_kept = np.empty(len(order), bool)
    is_kept[order] = timeline.lengths[order].cumsum() - timeline.lengths[order] < _MOST_ROWS
    return timeline.of_some(is_kept.repeat(timeline.lengths))


def _in_turn(stages: list[Fitted | FittedFlow]) -> pd.DataFrame:
    """Their losses, with the steps counted through."""
    before = np.cumsum([0, *(stage.steps for stage in stages)])
    frames = [stage.history.assign(step=stage.history["step"] + steps) for stage, steps in zip(stages, before)]
    return pd.concat(frames, ignore_index=True)


def fit_histories(sampler: Any, training: Training, n_components: int | None, seeds: Seeds) -> Fitted:
    assert training.groups is not None
    schema = training.encoding.schema
    facts = training.facts
    people = training.groups.codes
    as_given = Timeline.of(people)
    varying = [place for place, cells in enumerate(facts.table.T) if as_given.differs(cells).any()]
    time = find_time(facts, people, varying)
    timeline = as_given if time is None else Timeline.of(people, facts.table[:, time])

    of_rows = FlowModel.fit(sampler, training, n_components, seeds, time=time, is_brief=True)
    rows_model = of_rows.model
    assert isinstance(rows_model, FlowModel)
    of_people, first_rules, lengths = _fit_people(sampler, training, rows_model, timeline, Seeds(seeds["people"]))
    model = HistoryModel(
        **{each.name: getattr(rows_model, each.name) for each in fields(rows_model)},
        first_flow=of_people.flow,
        first_rules=first_rules,
        later=None,
        group=None if training.groups.column is None else schema.places([training.groups.column], "groups")[0],
        time=time,
        varying=varying,
        renewals=renewal_chances(training.data, schema, facts.table, timeline, time),
        mean_length=float(lengths.mean()),
    )
    is_fixed = [place not in varying and not any(model.renewals.get(place, ())) for place in range(schema.width)]
    choices = {
        "fixed columns": Choice([label for label, fixed in zip(schema.labels, is_fixed) if fixed]),
        "time": Choice("none", "rows keep their order") if time is None else Choice(schema.label(time)),
    }
    stages: dict[str, Fitted | FittedFlow] = {"single rows": of_rows, "first rows": of_people}
    snapshots: dict[int, SamplerModel] = {}
    if varying:
        some = _learnt_from(timeline, lengths.max(), seeds["some people"])
        later = fit_later_rows(sampler, training, rows_model, some, model.memory, time, Seeds(seeds["later rows"]))
        model.later = later.model
        rising = [schema.label(place) for place in sorted(later.model.least_rises) if place != time]
        choices |= ({"never falling": Choice(rising)} if rising else {}) | later.choices
        for step, flow in later.fitted.snapshots.items():
            snapshots[of_rows.steps + of_people.steps + step] = replace(model, later=replace(later.model, flow=flow))
        stages["later rows"] = later.fitted
    for name, stage in stages.items():
        choices |= {f"{question} for {name}": choice for question, choice in stage.choices.items()}
    steps = sum(stage.steps for stage in stages.values())
    return Fitted(model, _in_turn(list(stages.values())), steps, snapshots, choices)
