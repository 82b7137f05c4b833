"""Which of a person's rows share a made-up identifier: all a name, some an order's number, and none a visit's."""

import numpy as np
import pandas as pd

from rgm_sdrl.columns.privacy.owners import Grouping
from rgm_sdrl.columns.privacy.stand_ins import Identifier, Phrase
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError
from rgm_sdrl.sample.histories.timeline import Timeline
from rgm_sdrl.sample.serial_numbers import serial_numbers

#: Made-up names recur, so this many are tried for each person who needs their own.
_NAMES_A_PERSON = 4


def _time_moves(table: np.ndarray, timeline: Timeline, time: int | None) -> np.ndarray:
    return np.zeros(len(timeline.later), int) if time is None else timeline.differs(table[:, time]).astype(int)


def renewal_chances(
    frame: pd.DataFrame, schema: Schema, table: np.ndarray, timeline: Timeline, time: int | None
) -> dict[int, list[float]]:
    """For each identifier, how often a row has another than the last: if the time stands still, and if it moves."""
    moves = _time_moves(table, timeline, time)
    chances = {}
    for place in schema.identifiers:
        codes = Grouping.by_text(frame, place).codes
        codes = np.where(codes < 0, np.nan, codes)
        is_new = np.abs(codes[timeline.rows[timeline.later]] - timeline.latest(codes)[timeline.later - 1, 0]) > 0
        is_filled = ~np.isnan(codes[timeline.rows[timeline.later]])
        chances[place] = (np.bincount(moves, is_new, 2) / np.bincount(moves, is_filled, 2).clip(1)).tolist()
    return chances


def _of_people(codec: Identifier, count: int, seed: int) -> np.ndarray:
    """Serial numbers whose stand-ins in this column all differ."""
    if not isinstance(codec.stand_in, Phrase) or codec.stand_in.numbered:
        return serial_numbers(count, seed)
    serials = serial_numbers(_NAMES_A_PERSON * count, seed)
    serials = serials[~pd.Series(codec.decode(serials.astype(float))).duplicated()]
    if len(serials) < count:
        raise InputError(
            f"there are too few made-up values of the kind {codec.holds!r} to tell {count:,} people apart; "
            f"ask for at most {len(serials) // 2:,}, or fit with a column of ids as groups"
        )
    return serials[:count]


def with_identifiers(
    table: np.ndarray,
    timeline: Timeline,
    schema: Schema,
    group: int | None,
    time: int | None,
    chances: dict[int, list[float]],
    seed: int,
) -> np.ndarray:
    """Serial numbers in place of each filled identifier. The table is in the order of the timeline."""
    rng = np.random.default_rng(seed)
    count = len(timeline.starts)
    codec = None if group is None else schema.codec(group)
    of_people = _of_people(codec, count, seed) if isinstance(codec, Identifier) else serial_numbers(count, seed)
    moves = _time_moves(table, timeline, time)
    for place, by_move in chances.items():
        serials = of_people.repeat(timeline.lengths)
        if any(by_move):
            is_new = np.ones(len(table), bool)
            is_new[timeline.later] = rng.random(len(moves)) < np.take(by_move, moves)
            serials = serial_numbers(len(table), seed)[is_new.cumsum() - 1]
        table[:, place] = np.where(np.isnan(table[:, place]), np.nan, serials)
    return table
