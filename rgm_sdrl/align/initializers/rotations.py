"""The one search for rotations between two clouds, in four stages: guess, ascend, try mirrors, and settle.

As in `ascent`, a rotation is held as a cross-covariance.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from rgm_sdrl.align.ascent import POLISHING, SCREENING, Schedule, ascended, axis_guesses, some_rows
from rgm_sdrl.align.frame import Frame
from rgm_sdrl.align.geometry import mutual_neighbours, nearest_both_ways, nearness, procrustes
from rgm_sdrl.align.initializers.clusters import cluster_votes
from rgm_sdrl.progress import tracked
from rgm_sdrl.rgm import MapPair, Problem
from rgm_sdrl.rgm.maps import affine_parts
from rgm_sdrl.validation.ablation import in_use

#: So many leading axes tell two rotations apart, screen the guesses, and polish the best.
_TELLING_AXES = 6
_SCREENING_AXES = 16
_ASCENT_AXES = 48
#: For each of `n_init`, so many guesses from the principal axes; and between wide clouds, from their clusters.
_AXIS_GUESSES = 8
_CLUSTERINGS = 4


class _Grain(NamedTuple):
    #: The unit of the ascent's blurs.
    blur: float
    #: Two rotations differ if they move the rows apart by this share of the cloud's variance.
    distinct: float
    #: How many different ones the ascent hands on.
    finalists: int
    #: The pairs that settle a map. Among many axes, some rows are nearest to everything, and only mutual ones tell.
    neighbours: Callable[[Tensor], tuple[Tensor, Tensor]]


_OF_FEW_AXES = _Grain(blur=0.04, distinct=0.05, finalists=8, neighbours=nearest_both_ways)
_OF_MANY_AXES = _Grain(blur=0.1, distinct=0.1, finalists=4, neighbours=mutual_neighbours)

#: Mirrors lie within this many leading axes. Each of those axes is flipped, and as many pairs of rows are swapped.
_MIRROR_AXES = 10
#: The search ends once no mirror has won in so many rounds in a row.
_PATIENCE = 3
_MOST_MIRROR_ROUNDS = 8

#: Settling goes through these numbers of axes, and then takes all.
_STAGES = (16, 24, 32, 48, 96, 192)
_ROUNDS = 10
_ROWS = 1000
_MANY_ROWS = 3000
#: The selected rotation ascends once more on each stage, more sharply.
_SHARPENING = Schedule(_ROWS, (0.4,) * _ROUNDS)
#: A wide map cycles while that brings neighbours this much nearer.
_WORTHWHILE_GAIN = 0.003
_MOST_CYCLES = 12
#: With one known pair for this many rows, the known pairs count as much as all that a round finds.
_ROWS_A_KNOWN_PAIR = 20


class _Settled(NamedTuple):
    covariance: Tensor
    #: Half the mean squared distance from a row to its nearest on the other side.
    gap: float


def _resized(covariances: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Cut, or filled with zeros, to the axes of these points."""
    return pad(covariances, (0, y.shape[1] - covariances.shape[-1], 0, x.shape[1] - covariances.shape[-2]))


class _Search:
    def __init__(self, problem: Problem, by_direction: bool, seed: int) -> None:
        self.generator = torch.Generator().manual_seed(seed)
        self.grain = _OF_MANY_AXES if problem.has_telling_directions else _OF_FEW_AXES
        self.is_wide = problem.is_wide
        self.x, self.y = Frame.of_both(problem, by_direction=by_direction)
        self.leading_x, self.paired_x = self.x.leading(_ASCENT_AXES)
        self.leading_y, self.paired_y = self.y.leading(_ASCENT_AXES)
        self.rows = _MANY_ROWS if problem.is_wide else _ROWS
        fewer, more = sorted(frame.axes.shape[1] for frame in (self.x, self.y))
        self.stages = [*(axes for axes in _STAGES if axes < fewer), more]

    def guesses(self, count: int) -> tuple[Tensor, list[Tensor]]:
        """Many that are worth an ascent, and a few that are worth settling as they are."""
        x, y = self.leading_x, self.leading_y
        many = [axis_guesses(x, y, _AXIS_GUESSES * count, self.generator)]
        few = [self.paired_x.T @ self.paired_y / len(self.paired_x)] if len(self.paired_x) else []
        if self.is_wide and in_use("votes of matched clusters"):  # their many like axes say little
            many.append(cluster_votes(x, y, _CLUSTERINGS * count, self.generator))
            few.append(many[-1].mean(0))
        return torch.cat([*many, *(each[None] for each in few)]), few

    def distinct(self, covariances: Iterable[Tensor]) -> list[Tensor]:
        spreads = self.leading_x.std(0)[:, None]
        kept: dict[Tensor, Tensor] = {}
        for covariance in covariances:
            turned = (spreads * procrustes(covariance))[:_TELLING_AXES]
            if all((turned - other).square().sum() > self.grain.distinct for other in kept.values()):
                kept[covariance] = turned
            if len(kept) == self.grain.finalists:
                break
        return list(kept)

    def ascended(self, guesses: Tensor, so_far: Sequence[Tensor] = ()) -> list[Tensor]:
        """The best few that differ, among the guesses' ascents and those found so far."""
        x, y = (frame.leading(_SCREENING_AXES)[0] for frame in (self.x, self.y))
        screened = ascended(x, y, guesses[:, : x.shape[1], : y.shape[1]], SCREENING, self.grain.blur, self.generator)
        x, y = self.leading_x, self.leading_y
        finalists = torch.stack([*so_far, *self.distinct(_resized(screened, x, y))])
        return self.distinct(ascended(x, y, finalists, POLISHING, self.grain.blur, self.generator))

    def _mirror_images(self, covariance: Tensor) -> Tensor:
        """A mirror between two rows swaps their groups; one across an axis flips it."""
        x = self.leading_x
        first, second = torch.randint(len(x), (2, _MIRROR_AXES), generator=self.generator)
        normals = torch.cat([x[first] - x[second], torch.eye(x.shape[1])[:_MIRROR_AXES]])
        normals[:, _MIRROR_AXES:] = 0
        normals = normalize(normals)
        return covariance - 2 * normals[:, :, None] * (normals @ covariance)[:, None]

    def mirrored(self, found: list[Tensor]) -> list[Tensor]:
        """An ascent ends in a local optimum, most often with one axis mirrored. Mirrors are tried until none wins."""
        idle_rounds = 0
        for _ in tracked(range(_MOST_MIRROR_ROUNDS), "trying reflections"):
            best = found[0]
            found = self.ascended(self._mirror_images(best), found)
            idle_rounds = idle_rounds + 1 if len(self.distinct([best, found[0]])) == 1 else 0
            if idle_rounds == _PATIENCE:
                break
        return found

    def with_minor_axes_tried(self, covariance: Tensor) -> Tensor:
        """Rotations that differ only by the flip of a minor axis count as one, and the wrong one may have been kept."""
        x, y = self.leading_x, self.leading_y
        flips = (1 - 2 * torch.eye(x.shape[1]))[min(covariance.shape) // 2 : min(covariance.shape), :, None]
        variants = torch.cat([covariance[None], flips * covariance])
        return ascended(x, y, variants, POLISHING, self.grain.blur, self.generator)[0]

    def settled(self, covariance: Tensor, stages: Sequence[int]) -> _Settled:
        """Iterated closest points: each round moves the map towards the cross-covariance of neighbours."""
        gap = 0.0
        for axes in tracked(stages, "settling a map"):
            x, paired_x = self.x.leading(axes)
            y, paired_y = self.y.leading(axes)
            covariance = _resized(covariance, x, y)
            known = paired_x.T @ paired_y / max(len(paired_x), 1)
            known_weight = min(len(paired_x) * _ROWS_A_KNOWN_PAIR / self.rows, 1)
            for number in range(_ROUNDS):
                a, b = (some_rows(side, self.rows, self.generator) for side in (x, y))
                near = nearness(a, procrustes(covariance), b)
                i, j = self.grain.neighbours(near)
                found = (a[i].T @ b[j] / len(i) + known_weight * known) / (1 + known_weight)
                # On the last stages a map has more entries than one round's pairs can settle, so rounds are averaged.
                covariance = covariance.lerp(found, 1 / (number + 2) if axes > _STAGES[-2] else 0.5)
            gap = -(near.amax(0).mean() + near.amax(1).mean()).item() / 2
        return _Settled(covariance, gap)

    def settled_in_heats(self, starts: list[Tensor]) -> Tensor:
        """For wide clouds, whose rounds are so dear that only the best start goes on to all the axes."""
        for stages, kept in ((self.stages[:2], 2), (self.stages[1:4], 1)):
            found = sorted((self.settled(start, stages) for start in starts), key=lambda each: each.gap)
            starts = [each.covariance for each in found[:kept]]
        # A map that is partly right mends itself if it goes back to fewer axes and widens again.
        best = _Settled(starts[0], torch.inf)
        for _ in range(_MOST_CYCLES):
            cycled = self.settled(best.covariance, self.stages[2:5])
            has_gained = cycled.gap < best.gap - _WORTHWHILE_GAIN
            best = min(best, cycled, key=lambda each: each.gap)
            if not has_gained:
                break
        return self.settled(best.covariance, self.stages[5:]).covariance

    def as_maps(self, covariance: Tensor) -> MapPair:
        axes_x, axes_y = covariance.shape
        rotation = self.x.axes[:, :axes_x] @ procrustes(covariance) @ self.y.axes[:, :axes_y].T
        stretch = self.y.size / self.x.size
        return MapPair.affine(rotation * stretch, rotation.T / stretch, (self.x.centre, self.y.centre), "rotation")


def _searched(problem: Problem, by_direction: bool, count: int, seed: int) -> list[MapPair]:
    search = _Search(problem, by_direction, seed)
    many, few = search.guesses(count)
    found = search.ascended(many)
    if by_direction and in_use("mirrors of the best rotation"):
        found = search.mirrored(found)
    if problem.is_wide:
        return [search.as_maps(search.settled_in_heats([*few, *found]))]
    if not problem.has_telling_directions:  # among few axes, closest points make an ascent exact
        found, few = [], [*map(search.with_minor_axes_tried, found), *few]
    found += [search.settled(start, search.stages).covariance for start in few]
    return [search.as_maps(covariance) for covariance in found]


def sharpened(problem: Problem, maps: MapPair, seed: int) -> MapPair:
    """The rotation that was selected, made more exact. Between wide clouds it is the only one, and has been already."""
    if problem.is_wide or not in_use("sharpening the selected rotation"):
        return maps
    search = _Search(problem, problem.has_telling_directions, seed)
    x, y = search.x, search.y
    covariance = x.points.std(0)[:, None] * (x.axes.T @ affine_parts(maps.forward)[0] @ y.axes) * y.points.std(0)
    if problem.pairs is not None:  # which an ascent would ignore
        return search.as_maps(search.settled(covariance, search.stages).covariance)
    for axes in search.stages:
        a, b = x.leading(axes)[0], y.leading(axes)[0]
        covariance = _resized(covariance, a, b)
        (covariance,) = ascended(a, b, covariance[None], _SHARPENING, search.grain.blur, search.generator)
    if not problem.has_telling_directions:  # only closest points lay twin rows exactly on each other
        search.rows = _MANY_ROWS
        covariance = search.settled(covariance, search.stages).covariance
    return search.as_maps(covariance)


def rotations(problem: Problem, count: int, seed: int) -> list[MapPair]:
    """Different ones, with mirror images among them. The more `count`, the more is guessed."""
    if problem.is_wide or not problem.has_telling_directions:
        return _searched(problem, problem.is_wide, count, seed)
    found = _searched(problem, True, count, seed)
    # Directions show the minor axes best, but forget how far out each group lies.
    return found + (_searched(problem, False, count, seed)[:2] if in_use("a second search, on the points") else [])
