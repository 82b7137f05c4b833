"""`preprocess="auto"`: the views that are worth trying, and the one under which the clouds are most alike."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from rgm_sdrl.align.judges import Judge
from rgm_sdrl.align.views import VIEWS, Geodesic, GraphCoordinates, UnitRows, View
from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_choice, listed
from rgm_sdrl.graphs import Graph
from rgm_sdrl.graphs.neighbours import geodesics
from rgm_sdrl.rgm import Problem
from rgm_sdrl.rows import ROWS_FOR_ALL_PAIRS, subsample
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice

AUTO = "auto"
#: Lengths that vary by less than this share are all the same.
_SAME_LENGTH = 0.01
_FEWEST_ROWS_FOR_GEODESICS = 200
#: The rows as they are lose nothing, so below this loss no other view is tried.
_GOOD_ENOUGH = 0.3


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
    views = GraphCoordinates.on_equal_axes(views)
    return [
        view.with_features(data) if isinstance(view, GraphCoordinates) else view for view, data in zip(views, (X, Y))
    ]


def _lengths_vary(points: np.ndarray) -> bool:
    lengths = np.linalg.norm(points, axis=1)
    return bool(lengths.std() > _SAME_LENGTH * lengths.mean())


def other_views(X: Data, Y: Data, problem: Problem) -> Iterator[list[View]]:
    """Beside the rows as they are, whose problem this is."""
    if isinstance(X, Graph) or isinstance(Y, Graph):
        return
    sides = [Schema.fit(data, side)[1] for data, side in ((X, "X"), (Y, "Y"))]
    if not all(isinstance(numbers, np.ndarray) for numbers in sides):
        return
    probes = [numbers[subsample(len(numbers), ROWS_FOR_ALL_PAIRS)].astype(float) for numbers in sides]
    varying = sum(map(_lengths_vary, probes))
    # The search of wide clouds goes by directions already, and is too dear to run twice.
    is_worth_trying = varying == 1 if problem.is_wide else varying > 0
    if is_worth_trying and problem.has_telling_directions and in_use("rows of length 1"):
        yield [UnitRows.with_lengths(X, "X"), UnitRows.with_lengths(Y, "Y")]
    probes = [np.unique(points, axis=0) for points in probes]
    if min(map(len, probes)) >= _FEWEST_ROWS_FOR_GEODESICS and in_use("geodesics"):
        first = geodesics(probes[0])
        both = [first, geodesics(probes[1])] if first.is_manifold else [first]
        if all(side.is_manifold for side in both) and any(side.is_curved for side in both):
            yield [Geodesic.fit(X, "X"), Geodesic.fit(Y, "Y")]


def under_best_view(judges: Sequence[Judge]) -> tuple[Judge, Choice]:
    """Of one judge for each view. The first has the rows as they are."""
    if len(judges) == 1 or (judges[0].problem.is_wide and judges[0].searches_to_rate_a_view):
        return judges[-1], Choice(judges[-1].setting.view_name)
    losses = {}
    for judge in judges:
        losses[judge] = judge.view_loss()
        if judge.searches_to_rate_a_view and losses[judge] <= _GOOD_ENOUGH:
            break
    best = min(losses, key=losses.__getitem__)
    by_name = {judge.setting.view_name: loss for judge, loss in losses.items()}
    return best, Choice(best.setting.view_name, best.view_basis, by_name)
