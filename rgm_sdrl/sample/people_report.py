"""The report's checks of people: whose rows are held out, whole histories, and samples that are like someone real."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.groups import read_groups
from rgm_sdrl.columns.privacy.entities import ROWS_A_PERSON
from rgm_sdrl.columns.privacy.identifiers import spellings
from rgm_sdrl.columns.privacy.owners import Grouping
from rgm_sdrl.columns.repeats import agreement
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.metrics.samples import SAMPLES
from rgm_sdrl.rows import subsample
from rgm_sdrl.sample.histories.model import GROUP_INDEX
from rgm_sdrl.sample.histories.timeline import Timeline
from rgm_sdrl.sample.rules.expressions import ROUNDING
from rgm_sdrl.sample.rules.kinds import comparable

#: Two people nearly match if they have the same text, and each number is within this share of the people's ranks.
NEAR = 0.05
#: The agreement at which a column is a person's own. It is below 1, since two people may share a birthday.
_OWN = 0.9


def _column(data: Data, name: Any) -> pd.Series | None:
    frame = pd.DataFrame(data) if isinstance(data, np.ndarray) else data
    places = [place for place, label in enumerate(getattr(frame, "columns", ())) if str(label) == str(name)]
    return frame.iloc[:, places[0]] if places else None


def key_of_people(schema: Schema, data: Data) -> Any:
    """Of the columns that told people apart in training, the one that does so best in these rows."""
    columns = {name: _column(data, name) for name in map(schema.label, schema.person_columns)}
    counts = {name: column.nunique() for name, column in columns.items() if column is not None}
    return max(counts, key=counts.__getitem__, default=None)


def people_in(data: Data, key: Any, groups: Data = None) -> np.ndarray | None:
    """Each row's person: by `groups`, by the column `key`, or by the index that samples without an id have."""
    if groups is not None:
        found = read_groups(data, groups)
        return None if found is None else found.codes
    column = None if key is None else _column(data, key)
    if column is not None:
        return Grouping.by_text(column.to_frame(), 0).people
    return pd.factorize(data.index)[0] if isinstance(data, pd.DataFrame) and data.index.name == GROUP_INDEX else None


def rows_of_new_people(held_out: Data, training: Data, key: Any, fewest: int) -> np.ndarray | slice:
    """Those who were in training would reward a model for remembering them."""
    columns = [None if key is None else _column(data, key) for data in (held_out, training)]
    if columns[0] is None or columns[1] is None:
        return slice(None)
    ids, known = spellings(columns[0]), spellings(columns[1])
    rows = np.flatnonzero(~ids.isin(known[known != ""]))
    if len(rows) == len(ids):
        return slice(None)
    seen = f"{len(ids) - len(rows):,} of the {len(ids):,} held-out rows are of people who were in training, by {key!r}"
    outcome = "they are left out" if len(rows) >= fewest else "hold out whole people, or the report may flatter"
    warnings.warn(f"{seen}; {outcome}", stacklevel=4)
    return rows if len(rows) >= fewest else slice(None)


def history_features(
    table: np.ndarray, people: np.ndarray, text: np.ndarray, time: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """A row for each person, and which of its columns are text.

    It has their count of rows; each number's mean, deviation and extremes; and each text's first value and variety.
    """
    timeline = Timeline.of(people, None if time is None else table[:, time])
    rows = table[timeline.rows]
    features = [rows[timeline.starts][:, text], timeline.lengths]
    features.append(pd.DataFrame(rows[:, text]).groupby(timeline.people).nunique(dropna=False).to_numpy())
    numbers = pd.DataFrame(rows[:, ~text]).groupby(timeline.people)
    # To six digits, or trees would tell people apart by the last bit of a constant's mean.
    features += [numbers.agg(summary).to_numpy().round(6) for summary in ("mean", "std", "min", "max")]
    joined = np.column_stack(features)
    return joined[subsample(len(joined), SAMPLES)], np.arange(joined.shape[1]) < text.sum()


def _one_row_each(table: np.ndarray, people: np.ndarray | None) -> np.ndarray:
    return table if people is None else table[np.unique(people, return_index=True)[1]]


def _ranks(table: np.ndarray, real: np.ndarray, text: np.ndarray) -> np.ndarray:
    """Among the real people, from 0 to 1. Levels and missing values lie at least 1 from all else."""
    ranks = table.copy()
    for place in np.flatnonzero(~text):
        ordered = np.sort(real[:, place])
        ranks[:, place] = sum(ordered.searchsorted(table[:, place], side) for side in ("left", "right")) / 2 / len(real)
    return np.where(np.isnan(table), -2, ranks)


def match_rates(
    samples: np.ndarray, sampled_people: np.ndarray | None, training: np.ndarray, people: np.ndarray, schema: Schema
) -> dict[str, float]:
    """The shares of sampled people whose own columns are a real person's, or nearly; and of real people, another's."""
    seen = agreement(people.astype(float), training, ROWS_A_PERSON)
    is_own = seen.at_least(_OWN) & (seen.by_chance < 1)
    is_own[schema.identifiers] = False
    real = _one_row_each(training, people)[:, is_own]
    if not is_own.any() or len(real) < 2:
        return {}
    sampled = _one_row_each(samples, sampled_people)[:, is_own]
    text = schema.text[is_own]
    rates = {}
    for name, radius, coordinates in (
        ("matched_people", 0, lambda rows: np.nan_to_num(comparable(rows), neginf=-1e300)),
        ("near_people", NEAR, lambda rows: _ranks(rows, real, text)),
    ):
        tree = KDTree(coordinates(real))
        # A real person's nearest neighbour is themselves.
        for suffix, rows, neighbour in (("", sampled, 1), ("_among_real", real, 2)):
            points = coordinates(rows[subsample(len(rows), SAMPLES)])
            distances = tree.query(points, [neighbour], p=np.inf, distance_upper_bound=2 * NEAR)[0]
            rates[name + suffix] = float(np.mean(distances <= radius * (1 + ROUNDING)))
    return rates
