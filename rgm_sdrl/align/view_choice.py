"""`preprocess="auto"`: the views that are worth trying, and the one under which the clouds are most alike."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rgm_sdrl.align import known_pairs
from rgm_sdrl.align.setting import Setting
from rgm_sdrl.align.views import VIEWS, Geodesic, GraphCoordinates, UnitRows, View
from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_choice, listed
from rgm_sdrl.graphs import Graph
from rgm_sdrl.graphs.neighbours import geodesics
from rgm_sdrl.rgm import MapPair, Problem, Start
from rgm_sdrl.rows import subsample

AUTO = "auto"
#: With fewer columns, a row's length is too large a part of it to drop.
_FEWEST_COLUMNS_FOR_ROWS = 5
#: Lengths that vary by less than this share are all the same.
_SAME_LENGTH = 0.01
_FEWEST_ROWS_FOR_GEODESICS = 200
_PROBED_ROWS = 2000
#: The rows as they are lose nothing, so they are kept if they lead the null by this much, or trail by less than this.
_GOOD_ENOUGH = 0.7
_TIE = 0.02
_SCORED_PROPOSALS = 6


@dataclass
class Proposed(Start):
    """The proposals that a search has already made."""

    proposals: Sequence[MapPair]

    def propose(self, problem: Problem, count: int, seed: int) -> Sequence[MapPair]:
        return self.proposals


def named_views(preprocess: Any, X: Data, Y: Data) -> list[View]:
    """Those of X and of Y, from one name or a pair. "auto" gives the first that it tries."""
    names = listed(preprocess)
    if len(names) not in (1, 2):
        raise InputError(f"preprocess must be one of {', '.join([*VIEWS, AUTO])}, or a pair of them")
    for name in names:
        check_choice("preprocess", name, [*VIEWS, AUTO] if len(names) == 1 else VIEWS)
    views: list[View] = []
    for name, data, side in ((names[0], X, "X"), (names[-1], Y, "Y")):
        if isinstance(data, Graph) and name in ("rows", "counts"):
            raise InputError(f"{side} is a Graph, which has no rows for preprocess={name!r}; leave that out")
        views.append((GraphCoordinates if isinstance(data, Graph) else VIEWS.get(name, View)).fit(data, side))
    return GraphCoordinates.on_equal_axes(views)


def _lengths_vary(points: np.ndarray) -> bool:
    lengths = np.linalg.norm(points, axis=1)
    return bool(lengths.std() > _SAME_LENGTH * lengths.mean())


def _other_views(X: Data, Y: Data, is_wide: bool) -> Iterator[list[View]]:
    if isinstance(X, Graph) or isinstance(Y, Graph):
        return
    sides = [Schema.fit(data, side)[1] for data, side in ((X, "X"), (Y, "Y"))]
    if not all(isinstance(numbers, np.ndarray) for numbers in sides):
        return
    probes = [numbers[subsample(len(numbers), _PROBED_ROWS)].astype(float) for numbers in sides]
    varying = sum(map(_lengths_vary, probes))
    # The search of wide clouds goes by directions already, and is too dear to run twice.
    is_worth_trying = varying == 1 if is_wide else varying > 0
    if is_worth_trying and min(points.shape[1] for points in probes) >= _FEWEST_COLUMNS_FOR_ROWS:
        yield [UnitRows.with_lengths(X, "X"), UnitRows.with_lengths(Y, "Y")]
    probes = [np.unique(points, axis=0) for points in probes]
    if min(map(len, probes)) >= _FEWEST_ROWS_FOR_GEODESICS:
        first = geodesics(probes[0])
        both = [first, geodesics(probes[1])] if first.is_manifold else [first]
        if all(side.is_manifold for side in both) and any(side.is_curved for side in both):
            yield [Geodesic.fit(X, "X"), Geodesic.fit(Y, "Y")]


def best_setting(
    first: Setting,
    make: Callable[[list[View]], Setting],
    X: Data,
    Y: Data,
    search: Callable[[Problem], Sequence[MapPair]],
) -> tuple[Setting, Start | None]:
    """And the proposals for it, if choosing took a search."""
    settings = [first, *map(make, _other_views(X, Y, first.problem.is_wide))]
    if len(settings) == 1:
        return first, None
    if known_pairs.can_judge(first):
        return min(settings, key=lambda setting: known_pairs.best_linear_fit(setting).ranks.mean()), None
    if first.problem.is_wide:
        return settings[-1], None

    tried = []
    for setting in settings:
        proposals = search(setting.problem)
        # Orthogonal proposals are the better ones, where there are any.
        scored = sorted(proposals, key=lambda maps: not maps.are_networks)[:_SCORED_PROPOSALS]
        best = max(map(setting.scorer.score, scored), key=lambda score: score.total)
        lead = setting.null.lead_over_typical(best)
        tried.append((lead + best.pair_agreement + _TIE * (setting is first), setting, Proposed(proposals)))
        if lead >= _GOOD_ENOUGH:
            break
    return max(tried, key=lambda each: each[0])[1:]
