"""Draws from an autoregressive flow a column at a time, so that each column can be held to an interval.

Scores, points and ranks are `[rows]`. A rank lies in (0, 1), and is that of a column's own distribution.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid
from torch.special import log_ndtr, ndtr

from rgm_sdrl.flows.autoregressive import AutoregressiveFlow, Conditional
from rgm_sdrl.flows.gaussian import normal_quantile

# A sampled level stays this far from the ends of its interval, so that rounding cannot make it a neighbour.
_LEVEL_MARGIN = 0.01
# The levels' edges are stored in float32, so an interval of ranks overlaps its neighbours by up to this.
_EDGE_ROUNDING = 1e-7
_ALL = slice(None)
Rows = Tensor | slice


class Draw(NamedTuple):
    scores: Tensor
    #: The log probability of the interval that they were held to.
    log_mass: Tensor


def _truncated_normal(low: Tensor, high: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
    """Points of N(0, 1) between `low` and `high`, and the log of its mass there, accurate far into either tail."""
    sign = torch.where(low + high > 0, -1.0, 1.0)
    near = torch.maximum(sign * low, sign * high)
    far = torch.minimum(sign * low, sign * high)
    log_near = log_ndtr(near)
    share = -torch.expm1(log_ndtr(far) - log_near)
    points = normal_quantile(log_near.exp() * (1 - share * uniform)).clamp(far, near)
    return sign * points, log_near + share.log()


class Walk:
    """Rows in the making. `free` and `within` propose the next column's scores, and `advance` settles on some."""

    def __init__(self, flow: AutoregressiveFlow, rows: int, context: Tensor | None = None) -> None:
        self.flow = flow
        self.context = context
        self.place = 0
        self._discrete_before = 0
        self._seen = flow.log_spread.new_zeros(len(flow.levels), rows)
        self._earlier = flow.head.new_zeros(1, rows, flow.head.shape[1])
        if context is None:
            self._hidden = flow.hidden(self._earlier[:, :1], self._column).expand(-1, rows, -1)
        else:
            self._earlier += flow.by_context(context.to(flow.head.dtype))
            self._hidden = flow.hidden(self._earlier, self._column)

    @property
    def _column(self) -> slice:
        return slice(self.place, self.place + 1)

    @property
    def _discrete_slot(self) -> slice:
        return slice(self._discrete_before, self._discrete_before + bool(self.flow.levels[self.place]))

    @property
    def _missing_slot(self) -> slice | None:
        if self.place not in self.flow.incomplete:
            return None
        slot = self.flow.incomplete.index(self.place)
        return slice(slot, slot + 1)

    def _embed_levels(self, scores: Tensor) -> tuple[Tensor, Tensor]:
        """Rows with the same level have the same embedding, so each level is embedded once."""
        starts, ends = self._level_ranks()
        seen, embeddings, _ = self.flow.embed(normal_quantile((starts + ends) / 2), self._column, self._discrete_slot)
        number = self.flow.locate(scores, self._discrete_slot).number[0]
        return seen[:, number], embeddings[0].index_select(0, number)

    def advance(self, scores: Tensor) -> None:
        scores = scores[None]
        if self._missing_slot is not None:
            missing, scores = self.flow.missing.split(scores, self._missing_slot)
            self._earlier += self.flow.missing.embed(missing, self._missing_slot)
        if self.flow.levels[self.place]:
            self._seen[self._column], embedding = self._embed_levels(scores)
        else:
            self._seen[self._column], embedding, _ = self.flow.embed(scores, self._column, self._discrete_slot)
        self._earlier += embedding
        self._discrete_before = self._discrete_slot.stop
        self.place += 1
        if self.place < len(self.flow.levels):
            self._hidden = self.flow.hidden(self._earlier, self._column)

    def free(self, points: Tensor, rows: Rows = _ALL) -> Tensor:
        """The scores that the flow sends to these points of the Gaussian."""
        if self.flow.levels[self.place]:
            return self._level(self._logits(rows).softmax(-1), ndtr(points), *self._level_ranks())
        conditional = self._conditional(rows)
        if self._missing_slot is None:
            return conditional.from_gaussian(points[None])[0]
        missing = self.flow.missing
        logits = missing.logits(self._hidden[:, rows], self._missing_slot)
        present_scores = conditional.from_gaussian(missing.present_points(points[None], logits))
        return missing.from_gaussian(points[None], logits, present_scores, self._missing_slot)[0]

    def within(self, low: Tensor, high: Tensor, uniform: Tensor, rows: Rows = _ALL) -> Draw:
        """Scores whose ranks lie from `low` to `high`. The interval holds missing values alone, or none."""
        if self.flow.levels[self.place]:
            return self._level_within(low, high, uniform, rows)
        if self._missing_slot is None:
            return self._number_within(low, high, uniform, rows)
        share = self.flow.missing.shares[self._missing_slot][0]
        logits = self.flow.missing.logits(self._hidden[:, rows], self._missing_slot)[0]
        present = self._number_within((low - share) / (1 - share), (high - share) / (1 - share), uniform, rows)
        is_missing = high <= share + _EDGE_ROUNDING
        ranks = torch.where(is_missing, share / 2, share + (1 - share) * ndtr(present.scores))
        log_mass = torch.where(is_missing, logsigmoid(logits), logsigmoid(-logits) + present.log_mass)
        return Draw(normal_quantile(ranks), log_mass)

    def _conditional(self, rows: Rows) -> Conditional:
        slot = self.place - self._discrete_before
        context = None if self.context is None else self.context[rows]
        earlier = self._seen[: self.place, rows]
        return self.flow.conditional(self._hidden[:, rows], slice(slot, slot + 1), self._column, earlier, context)

    def _number_within(self, low: Tensor, high: Tensor, uniform: Tensor, rows: Rows) -> Draw:
        conditional = self._conditional(rows)
        ends = normal_quantile(low), normal_quantile(high)
        lowest, highest = (conditional.to_gaussian(end[None])[0][0] for end in ends)
        points, log_mass = _truncated_normal(lowest, highest, uniform)
        return Draw(conditional.from_gaussian(points[None])[0].clamp(*ends), log_mass)

    def _logits(self, rows: Rows) -> Tensor:
        slot = torch.tensor([self._discrete_before], device=self._hidden.device)
        return self.flow.logits(self._hidden[:, rows], slot, self.flow.levels[self.place])[0]

    def _level_ranks(self) -> tuple[Tensor, Tensor]:
        """`[1, levels]`: where each level's interval starts and ends."""
        edges = self.flow.edges[self._discrete_slot, : self.flow.levels[self.place] + 1]
        return edges[:, :-1], edges[:, 1:]

    def _level(self, probabilities: Tensor, uniform: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        cumulative = probabilities.cumsum(-1)
        number = torch.searchsorted(cumulative, uniform[:, None].to(cumulative.dtype))
        number = number.clamp_max(probabilities.shape[1] - 1)
        position = 1 - (cumulative.gather(1, number) - uniform[:, None]) / probabilities.gather(1, number)
        position = position.nan_to_num(0.5).clamp(_LEVEL_MARGIN, 1 - _LEVEL_MARGIN)
        start, end = (edges.expand_as(probabilities).gather(1, number) for edges in (starts, ends))
        return normal_quantile(start + position * (end - start))[:, 0]

    def _level_within(self, low: Tensor, high: Tensor, uniform: Tensor, rows: Rows) -> Draw:
        all_starts, all_ends = self._level_ranks()
        starts = torch.maximum(all_starts, low[:, None] + _EDGE_ROUNDING)
        ends = torch.minimum(all_ends, high[:, None] - _EDGE_ROUNDING)
        log_probabilities = self._logits(rows).to(starts.dtype).log_softmax(-1)
        log_masses = log_probabilities + ((ends - starts).clamp_min(0) / (all_ends - all_starts)).log()
        scores = self._level(log_masses.softmax(-1), uniform.clamp(1e-9, 1 - 1e-9), starts, ends)
        return Draw(scores, log_masses.logsumexp(-1))


def from_gaussian(flow: AutoregressiveFlow, gaussian: Tensor, context: Tensor | None = None) -> Tensor:
    """The inverse of the flow's `to_gaussian`."""
    walk = Walk(flow, len(gaussian), context)
    scores = []
    for points in gaussian.T:
        scores.append(walk.free(points))
        walk.advance(scores[-1])
    return torch.stack(scores)[flow.order.argsort()].T
