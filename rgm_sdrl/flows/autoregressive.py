"""An autoregressive flow between a table's normal scores and N(0, I): the Knothe-Rosenblatt map.

Each column goes through its distribution function, given the earlier columns and the context:

    z_k = Phi^-1(P(y_k | y_1, ..., y_k-1, context))

That distribution is a softmax for a discrete column, and a spline after a shift and a scale for a continuous one.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.special import ndtr

from rgm_sdrl.flows.gaussian import log_normal, normal_quantile
from rgm_sdrl.flows.missing import MissingValues
from rgm_sdrl.flows.splines import Spline
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape
from rgm_sdrl.rows import blocks

#: Up to this many columns, the flow starts from linear regressions, and ends in a rotation.
MOST_LINEAR_COLUMNS = 2000
# Later columns see a score through this many piecewise-linear bins of its rank.
_RANK_BINS = 24
# The scale before a spline moves by at most this, in log units.
_LOG_SCALE_BOUND = 4
LARGEST_SCORE = 8
_FEW_LEVELS = 24
# Up to this width, a triangular matrix sums the earlier columns several times faster than `cumsum` does.
_MOST_COLUMNS_FOR_A_PRODUCT = 128
_VALUES_A_PASS = 1_000_000
_ALL = slice(None)


def default_embedding(width: int) -> int:
    """Wider tables get narrower embeddings, since each column has weights of its own."""
    if width <= 40:
        return 128
    return 32 if width <= 200 else 16


@dataclass(frozen=True)
class FlowArchitecture(NetworkSpec):
    """All that fixes the shapes of a flow's weights."""

    static = True

    #: For each column in the flow's order, its number of levels, or 0 if it is continuous.
    levels: Sequence[int]
    embedding: int | None = None
    hidden: int | None = None
    bins: int = 12
    context_width: int = 0
    #: The places, in the flow's order, of the continuous columns that have missing values.
    incomplete: Sequence[int] = ()

    def build(self, in_shape: Shape = (), out_shape: Shape = (), replicas: int = 1) -> "AutoregressiveFlow":
        return AutoregressiveFlow(self)


#: Cells' points in the Gaussian, and their log density over that of independent columns.
_Mapped = tuple[Tensor, Tensor]


def _put(whole: _Mapped, columns: Tensor, part: _Mapped) -> _Mapped:
    return whole[0].index_copy(0, columns, part[0]), whole[1].index_copy(0, columns, part[1])


def _pick(table: Tensor, index: Tensor) -> Tensor:
    return table.gather(-1, index.unsqueeze(-1)).squeeze(-1)


class _Levels(NamedTuple):
    """Where the scores of discrete columns fall."""

    number: Tensor
    #: That level's share of the training rows, and how far into its interval the score lies, from 0 to 1.
    share: Tensor
    position: Tensor


class Conditional(NamedTuple):
    """A continuous column's map to the Gaussian: `spline((score - shift) / exp(log_scale)) - tilt`."""

    spline: Spline
    shift: Tensor
    log_scale: Tensor
    tilt: Tensor

    def to_gaussian(self, scores: Tensor) -> _Mapped:
        points, log_slopes = self.spline((scores - self.shift) * (-self.log_scale).exp())
        points = points - self.tilt
        return points, log_normal(points) + log_slopes - self.log_scale - log_normal(scores)

    def from_gaussian(self, points: Tensor) -> Tensor:
        scores = self.spline.inverse(points + self.tilt) * self.log_scale.exp() + self.shift
        return scores.clamp(-LARGEST_SCORE, LARGEST_SCORE)


class _Read(NamedTuple):
    """Rows, as far as the flow takes them before it turns to their discrete columns."""

    #: With zeros for those columns.
    mapped: _Mapped
    levels: _Levels
    #: The discrete columns' hidden units, from the fewest levels to the most.
    hidden: Tensor


def _groups_by_levels(counts: list[int]) -> list[tuple[int, int]]:
    """The columns with few levels, and those with many: their number, and their most levels. That saves padding."""
    few = [count for count in counts if 0 < count <= _FEW_LEVELS]
    many = [count for count in counts if count > _FEW_LEVELS]
    return [(len(group), max(group)) for group in (few, many) if group]


class AutoregressiveFlow(Network):
    """Its methods take and give `[rows, columns]`. Inside, tensors are `[columns, rows, ...]` in the flow's order.

    A slice named `columns` counts all columns; one named `slots` counts those of one kind, such as the discrete ones.
    """

    light = True
    #: The table's columns in the flow's order, and the places there of the discrete and of the continuous ones.
    order: Tensor
    discrete: Tensor
    continuous: Tensor
    incomplete_places: Tensor
    #: The discrete columns, counted among themselves, from the fewest levels to the most.
    slots_by_levels: Tensor
    #: The places of the continuous, the incomplete and those discrete columns, end to end.
    by_kind: Tensor
    #: For each discrete column, the ends of its levels' intervals of (0, 1), and its first row of `by_level`.
    edges: Tensor
    offsets: Tensor
    #: The linear start: each column's regression on the earlier ones and on the context, and its residual spread.
    regression: Tensor
    context_regression: Tensor
    log_spread: Tensor
    #: Turns the Gaussian, so that its leading coordinates say most about the rows.
    rotation: Tensor
    knots: Tensor
    #: Shifts each continuous column's Gaussian point. Only a copy that draws samples has any but zeros.
    tilts: Tensor

    def __init__(self, spec: FlowArchitecture) -> None:
        width = len(spec.levels)
        super().__init__(spec, (width,), (width,), replicas=1)
        self.levels = list(spec.levels)
        self.bins = spec.bins
        self.context_width = spec.context_width
        self.incomplete = list(spec.incomplete)
        self._groups = _groups_by_levels(self.levels)
        self._register_buffers()

        embedding = spec.embedding or default_embedding(width)
        hidden = spec.hidden or max(embedding // 2, 16)
        # The embeddings are summed, so each starts smaller in a wide table.
        spread = 0.3 / math.sqrt(max(width / 10, 1))
        self.by_score = nn.Parameter(spread / 2 * torch.randn(width, _RANK_BINS + 1, embedding))
        self.by_level = nn.Parameter(spread * torch.randn(sum(self.levels), embedding))
        self.head = nn.Parameter(torch.randn(width, embedding, hidden) / math.sqrt(embedding))
        self.head_bias = nn.Parameter(torch.zeros(width, 1, hidden))
        # These start at zero, where the flow is its linear start and the levels' shares. Their last row is a bias.
        self.to_logits = nn.Parameter(torch.zeros(len(self.discrete), hidden + 1, self.edges.shape[1] - 1))
        self.to_spline = nn.Parameter(torch.zeros(len(self.continuous), hidden + 1, 3 * spec.bins + 1))
        if spec.incomplete:
            self.missing = MissingValues(len(spec.incomplete), hidden, embedding)
        if spec.context_width:
            self.by_context = nn.Sequential(
                nn.Linear(spec.context_width, embedding), nn.SiLU(), nn.Linear(embedding, embedding)
            )

    def _register_buffers(self) -> None:
        levels = torch.tensor(self.levels)
        width = len(levels)
        linear_width = width if width <= MOST_LINEAR_COLUMNS else 0
        discrete = levels.nonzero()[:, 0]
        self.register_buffer("order", torch.arange(width))
        self.register_buffer("edges", torch.ones(len(discrete), max(*self.levels, 1) + 1))
        self.register_buffer("log_spread", torch.zeros(width))
        self.register_buffer("regression", torch.zeros(linear_width, linear_width))
        self.register_buffer("rotation", torch.eye(linear_width))
        if self.context_width:
            self.register_buffer("context_regression", torch.zeros(width, self.context_width))
        continuous = (levels == 0).nonzero()[:, 0]
        incomplete = torch.tensor(self.incomplete, dtype=torch.long)
        slots_by_levels = levels[discrete].argsort(stable=True)
        derived = {
            "discrete": discrete,
            "continuous": continuous,
            "incomplete_places": incomplete,
            "slots_by_levels": slots_by_levels,
            "by_kind": torch.cat([continuous, incomplete, discrete[slots_by_levels]]),
            "tilts": torch.zeros(width),
            "offsets": (levels.cumsum(0) - levels)[discrete],
            "knots": torch.linspace(0, 1, _RANK_BINS + 1, dtype=torch.float32)[:-1],
        }
        for name, tensor in derived.items():
            self.register_buffer(name, tensor, persistent=False)

    def replica_tensors(self, index: int) -> list[Tensor]:
        return list(self.state_dict().values())

    def passes(self, rows: int) -> list[slice]:
        """Blocks of rows whose embeddings fit in little memory."""
        values_a_cell = max(self.head.shape[1], self.edges.shape[1], self.to_spline.shape[2])
        return blocks(rows, _VALUES_A_PASS // (len(self.levels) * values_a_cell) + 1)

    def locate(self, scores: Tensor, slots: slice) -> _Levels:
        ranks = ndtr(scores)
        edges = self.edges[slots]
        number = (torch.searchsorted(edges, ranks.contiguous()) - 1).clamp_min(0)
        share = edges.diff().gather(1, number)
        return _Levels(number, share, (ranks - edges.gather(1, number)) / share)

    def embed(self, scores: Tensor, columns: slice, slots: slice) -> tuple[Tensor, Tensor, _Levels]:
        """What these columns tell later ones: their scores, an embedding of each, and the discrete ones' levels.

        A discrete score is moved to the middle of its interval, since its place within it is only noise.
        """
        discrete = self.discrete[slots] - (columns.start or 0)
        levels = self.locate(scores[discrete], slots)
        middles = normal_quantile(self.edges[slots].gather(1, levels.number) + levels.share / 2)
        scores = scores.index_copy(0, discrete, middles)

        binned = ((ndtr(scores).unsqueeze(-1) - self.knots) * _RANK_BINS).clamp_(0, 1).sub_(0.5)
        embeddings = torch.cat([scores.unsqueeze(-1), binned], -1).to(self.by_score.dtype) @ self.by_score[columns]
        numbers = levels.number + self.offsets[slots, None]
        by_level = self.by_level.index_select(0, numbers.flatten()).view(*numbers.shape, self.by_level.shape[1])
        return scores, embeddings.index_add_(0, discrete, by_level), levels

    def hidden(self, earlier: Tensor, columns: slice) -> Tensor:
        """From the sum of the earlier embeddings. A constant unit is added, for the bias of the next layer."""
        hidden = torch.baddbmm(self.head_bias[columns], functional.silu(earlier), self.head[columns])
        return functional.pad(functional.silu(hidden), (0, 1), value=1.0)

    def logits(self, hidden: Tensor, slots: Tensor, levels: int | None = None) -> Tensor:
        """Of each level of these discrete columns, which have at most `levels`."""
        log_shares = self.edges[slots].diff()[:, None, :levels].clamp_min(1e-30).log()
        return torch.baddbmm(log_shares.to(hidden.dtype), hidden, self.to_logits[..., :levels].index_select(0, slots))

    def conditional(
        self, hidden: Tensor, slots: slice, columns: Tensor | slice, scores: Tensor, context: Tensor | None
    ) -> Conditional:
        """Of the continuous `columns`, given the `scores` of the leading ones."""
        outputs = (self.to_spline[slots].mT @ hidden.mT).to(scores.dtype)
        shift, log_scale, spline = outputs.split([1, 1, 3 * self.bins - 1], 1)
        log_spread = self.log_spread[columns, None]
        shift = shift.squeeze(1) * log_spread.exp()
        if len(self.regression):
            shift = self.regression[columns, : len(scores)] @ scores + shift
        if context is not None:
            shift = self.context_regression[columns] @ context.T + shift
        log_scale = log_spread + _LOG_SCALE_BOUND * (log_scale.squeeze(1) / _LOG_SCALE_BOUND).tanh()
        return Conditional(Spline(spline), shift, log_scale, self.tilts[columns, None])

    def _sum_of_earlier(self, embeddings: Tensor) -> Tensor:
        if len(self.levels) > _MOST_COLUMNS_FOR_A_PRODUCT:
            return embeddings.cumsum(0) - embeddings
        is_earlier = embeddings.new_ones(len(self.levels), len(self.levels)).tril(-1)
        return (is_earlier @ embeddings.flatten(1)).view_as(embeddings)

    def _read(self, scores: Tensor, context: Tensor | None, dropout: Tensor | None = None) -> _Read:
        scores = present = scores.T[self.order]
        incomplete = self.incomplete_places
        missing = None
        if self.incomplete:
            missing, among_present = self.missing.split(scores[incomplete])
            present = scores.index_copy(0, incomplete, among_present)
        seen, embeddings, levels = self.embed(present, _ALL, _ALL)
        if missing is not None:
            embeddings.index_add_(0, incomplete, self.missing.embed(missing))
        earlier = self._sum_of_earlier(embeddings)
        if context is not None:
            earlier = earlier + self.by_context(context)
        hidden = self.hidden(earlier if dropout is None else earlier * dropout, _ALL)
        # Each selection costs a pass over all the units in the gradient, so there is only one.
        counts = [len(self.continuous), len(incomplete), len(self.discrete)]
        of_continuous, of_incomplete, of_discrete = hidden.index_select(0, self.by_kind).split(counts)

        mapped = torch.zeros_like(scores), torch.zeros_like(scores)
        conditional = self.conditional(of_continuous, _ALL, self.continuous, seen, context)
        mapped = _put(mapped, self.continuous, conditional.to_gaussian(present[self.continuous]))
        if missing is not None:
            logits = self.missing.logits(of_incomplete)
            if_present = mapped[0].index_select(0, incomplete), mapped[1].index_select(0, incomplete)
            mapped = _put(
                mapped, incomplete, self.missing.to_gaussian(scores[incomplete], missing, logits, *if_present)
            )
        return _Read(mapped, levels, of_discrete)

    def to_gaussian(self, scores: Tensor, context: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The image of the rows, unrotated, and the log of each row's density over that of independent columns."""
        gaussian, log_ratios = self._map_cells(scores, context)
        return gaussian.T, log_ratios.sum(0)

    def _map_cells(self, scores: Tensor, context: Tensor | None) -> _Mapped:
        mapped, levels, hidden = self._read(scores, context)
        return _put(mapped, self.discrete[self.slots_by_levels], self._map_discrete(levels, hidden))

    def cell_log_ratios(self, scores: Tensor, context: Tensor | None = None) -> Tensor:
        """What `log_ratios` adds up, with the columns in the flow's order."""
        return self._map_cells(scores, context)[1].T

    @torch.no_grad()
    def keep_columns(self, is_kept: Tensor) -> None:
        """Each other column goes back to its linear start. `is_kept` is in the flow's order."""
        self.to_logits.mul_(is_kept[self.discrete, None, None])
        self.to_spline.mul_(is_kept[self.continuous, None, None])
        if self.incomplete:
            self.missing.to_logit.mul_(is_kept[self.incomplete_places, None, None])

    def log_ratios(self, scores: Tensor, context: Tensor | None = None, dropout: Tensor | None = None) -> Tensor:
        """The second answer of `to_gaussian`, at less cost.

        In training, `dropout [rows, embedding]` multiplies what each column sees of the earlier ones.
        """
        mapped, levels, hidden = self._read(scores, context, dropout)
        total = mapped[1].sum(0) - levels.share.log().sum(0)
        sizes = [size for size, _ in self._groups]
        for (_, most_levels), slots, units in zip(self._groups, self.slots_by_levels.split(sizes), hidden.split(sizes)):
            log_probabilities = self.logits(units, slots, most_levels).log_softmax(-1)
            total = total + _pick(log_probabilities, levels.number[slots]).sum(0)
        return total

    def _map_discrete(self, levels: _Levels, hidden: Tensor) -> _Mapped:
        """From the fewest levels to the most."""
        levels = _Levels(*(part[self.slots_by_levels] for part in levels))
        log_probabilities = self.logits(hidden, self.slots_by_levels).log_softmax(-1)
        of_level = _pick(log_probabilities, levels.number)
        up_to_level = _pick(log_probabilities.exp().cumsum(-1), levels.number)
        ranks = up_to_level - (1 - levels.position) * of_level.exp()
        tiny = 2 * torch.finfo(ranks.dtype).eps
        return normal_quantile(ranks.clamp(tiny, 1 - tiny)), of_level - levels.share.log()

    def rotated(self, gaussian: Tensor) -> Tensor:
        return gaussian @ self.rotation if len(self.rotation) else gaussian

    def unrotated(self, gaussian: Tensor) -> Tensor:
        """Undo `rotated`.

        Stored in float32, the rotation is orthogonal to 1e-7 only. A sparse stretch of a column would magnify the
        error of its transpose a hundredfold and more, so its inverse is used.
        """
        return gaussian @ torch.linalg.inv(self.rotation) if len(self.rotation) else gaussian
