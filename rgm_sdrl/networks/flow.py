"""A triangular flow between N(0, I) and a table's normal scores: the Knothe-Rosenblatt map.

B sends each column through its distribution function given the earlier ones. F is its exact inverse.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.special import ndtr

from rgm_sdrl.errors import InputError, check_count
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape

_RAMPS = 24
#: Up to this many columns, the flow starts from linear regressions, and ends in a rotation.
MOST_LINEAR_COLUMNS = 2000


@dataclass(frozen=True)
class Flow(NetworkSpec):
    """The sampler's triangular flow: z_k = Phi^-1(P(y_k | y_1, ..., y_k-1)). Sizes left as None suit the table.

    Parameters:
        embedding: Each column adds a vector of this width to a running sum.
        hidden: The units through which the next column reads that sum.
        bins: Those of a numeric column's spline, which follows a shift and a scale.

    Examples:
        >>> from rgm_sdrl import RGMSampler, Trainer
        >>> sampler = RGMSampler(network=Flow(embedding=8), trainer=Trainer(steps=5))
        >>> sampler.fit(torch.rand(50, 3)).sample(2).shape
        (2, 3)
    """

    embedding: int | None = None
    hidden: int | None = None
    bins: int = 12
    #: The sampler sets these: each column's number of levels, 0 for a density, in the flow's order; and F or B.
    levels: Sequence[int] = ()
    sampling: bool = False

    def __post_init__(self) -> None:
        for name in ("embedding", "hidden", "bins"):
            check_count(name, 2 if getattr(self, name) is None else getattr(self, name), 2)

    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> Network:
        if not self.levels:
            raise InputError("network=flow is the sampler's; choose another network here")
        return TriangularFlow(self, in_shape, out_shape, 1)


def _log_normal(values: Tensor) -> Tensor:
    return -0.5 * (values.square() + math.log(2 * math.pi))


def normal_quantile(ranks: Tensor) -> Tensor:
    """The inverse of the standard normal distribution function, by `erfinv`, since Apple's GPUs lack `ndtri`."""
    # Within rounding of 0 or 1, a rank would have an infinite quantile.
    largest = 1 - torch.finfo(ranks.dtype).eps
    return math.sqrt(2) * torch.erfinv((2 * ranks - 1).clamp(-largest, largest))


def _pick(table: Tensor, index: Tensor) -> Tensor:
    return table.gather(-1, index.unsqueeze(-1)).squeeze(-1)


class TriangularFlow(Network):
    """Inside, tensors are `[columns, rows, ...]` in the flow's order."""

    light = True
    order: Tensor
    edges: Tensor
    regression: Tensor
    log_spread: Tensor
    rotation: Tensor
    knots: Tensor
    offsets: Tensor
    chosen: Tensor
    dense: Tensor

    def __init__(self, spec: Flow, in_shape: Shape, out_shape: Shape, replicas: int) -> None:
        super().__init__(spec, in_shape, out_shape, replicas)
        levels, self.bins, self.sampling = torch.tensor(spec.levels), spec.bins, spec.sampling
        self.levels, width, most = list(spec.levels), len(levels), max(*spec.levels, 1)
        embedding = spec.embedding or (128 if width <= 40 else 32 if width <= 200 else 16)
        hidden, linear = spec.hidden or max(embedding // 2, 16), width * (width <= MOST_LINEAR_COLUMNS)
        chosen, dense = levels.nonzero()[:, 0], (levels == 0).nonzero()[:, 0]
        stored = {
            "order": torch.arange(width),
            "edges": torch.ones(len(chosen), most + 1),
            "log_spread": torch.zeros(width),
        }
        stored |= {"regression": torch.zeros(linear, linear), "rotation": torch.eye(linear)}
        derived = {"chosen": chosen, "dense": dense, "offsets": (levels.cumsum(0) - levels)[chosen]}
        derived["knots"] = torch.linspace(0, 1, _RAMPS + 1, dtype=torch.float32)[:-1]
        for name, tensor in (stored | derived).items():
            self.register_buffer(name, tensor, persistent=name in stored)
        spread = 0.3 / math.sqrt(max(width / 10, 1))
        self.by_score = nn.Parameter(spread / 2 * torch.randn(width, _RAMPS + 1, embedding))
        self.by_level = nn.Parameter(spread * torch.randn(int(levels.sum()), embedding))
        self.head = nn.Parameter(torch.randn(width, embedding, hidden) / math.sqrt(embedding))
        self.head_bias = nn.Parameter(torch.zeros(width, 1, hidden))
        # At zero, the flow is the regressions and the levels' shares. The last row of each is its bias.
        self.to_logits = nn.Parameter(torch.zeros(len(chosen), hidden + 1, most))
        self.to_spline = nn.Parameter(torch.zeros(len(dense), hidden + 1, 3 * spec.bins + 1))

    def replica_tensors(self, index: int) -> list[Tensor]:
        return list(self.state_dict().values())

    def _locate(self, ranks: Tensor, slots: slice) -> tuple[Tensor, Tensor, Tensor]:
        """The level that each rank falls in, its share, and how far into it the rank lies."""
        edges = self.edges[slots]
        index = (torch.searchsorted(edges, ranks.contiguous()) - 1).clamp_min(0)
        shares = edges.diff().gather(1, index)
        return index, shares, (ranks - edges.gather(1, index)) / shares

    def _embedded(self, scores: Tensor, columns: slice) -> Tensor:
        ramps = ((ndtr(scores).unsqueeze(-1) - self.knots) * _RAMPS).clamp_(0, 1).sub_(0.5)
        return torch.cat([scores.unsqueeze(-1), ramps], -1) @ self.by_score[columns]

    def _hidden(self, earlier: Tensor, columns: slice) -> Tensor:
        hidden = torch.baddbmm(self.head_bias[columns], functional.silu(earlier), self.head[columns])
        return functional.pad(functional.silu(hidden), (0, 1), value=1.0)

    def _log_chances(self, hidden: Tensor, slots: slice) -> Tensor:
        return torch.baddbmm(
            self.edges[slots].diff().clamp_min(1e-30).log().unsqueeze(1), hidden, self.to_logits[slots]
        ).log_softmax(-1)

    def _spline(self, hidden: Tensor, slots: slice, columns: Any, linear: Tensor | float) -> tuple[Any, Tensor, Tensor]:
        from zuko.transforms import MonotonicRQSTransform

        shift, log_scale, *shape = (hidden @ self.to_spline[slots]).split(
            [1, 1, self.bins, self.bins, self.bins - 1], -1
        )
        spread = self.log_spread[columns, None]
        return (
            MonotonicRQSTransform(*shape, bound=4.0),
            linear + shift[..., 0] * spread.exp(),
            spread + 4 * (log_scale[..., 0] / 4).tanh(),
        )

    def _read(self, scores: Tensor, columns: slice, slots: slice) -> tuple[Tensor, Tensor, tuple[Tensor, ...]]:
        """What these columns tell later ones: scores without the noise within a level, and embeddings."""
        chosen = self.chosen[slots] - (columns.start or 0)
        index, shares, within = self._locate(ndtr(scores[chosen]), slots)
        middles = normal_quantile(self.edges[slots].gather(1, index) + shares / 2)
        scores = scores.index_copy(0, chosen, middles)
        by_level = functional.embedding(index + self.offsets[slots, None], self.by_level)
        return scores, self._embedded(scores, columns).index_add(0, chosen, by_level), (index, shares, within)

    def with_density(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """B of `[1, rows, columns]`, unrotated, and each row's log density over that of independent columns."""
        scores, every = rows[0].T[self.order], slice(None)
        clean, embedded, (index, shares, within) = self._read(scores, every, every)
        hidden = self._hidden(embedded.cumsum(0) - embedded, every)
        log_chances = self._log_chances(hidden[self.chosen], every)
        chances, own = log_chances.exp(), _pick(log_chances, index)
        ranks = _pick(chances.cumsum(-1), index) - (1 - within) * own.exp()
        tiny = 2 * torch.finfo(rows.dtype).eps
        linear = self.regression[self.dense] @ clean if len(self.regression) else 0.0
        spline, shift, log_scale = self._spline(hidden[self.dense], every, self.dense, linear)
        points, log_slopes = spline.call_and_ladj((scores[self.dense] - shift) * (-log_scale).exp())
        gains = (own - shares.log()).sum(0) + (
            _log_normal(points) + log_slopes - log_scale - _log_normal(scores[self.dense])
        ).sum(0)
        gaussian = scores.index_copy(0, self.chosen, normal_quantile(ranks.clamp(tiny, 1 - tiny))).index_copy(
            0, self.dense, points
        )
        return gaussian.T[None], gains[None]

    def generate(self, gaussian: Tensor, given: Tensor | None = None) -> Tensor:
        """F of unrotated `[rows, columns]`, a column at a time. `given` holds the scores of the first few."""
        scores, clean, slot = torch.zeros_like(gaussian.T), torch.zeros_like(gaussian.T), 0
        earlier = gaussian.new_zeros(1, len(gaussian), self.head.shape[1])
        for column, levels in enumerate(self.levels):
            here, slots = slice(column, column + 1), slice(slot, slot + bool(levels))
            hidden, points = self._hidden(earlier, here), gaussian.T[here]
            if given is not None and column < given.shape[1]:
                found = given.T[here]
            elif levels:
                chances = self._log_chances(hidden, slots).exp()
                index = (chances.cumsum(-1) < ndtr(points).unsqueeze(-1)).sum(-1).clamp_max(levels - 1)
                within = 1 - (_pick(chances.cumsum(-1), index) - ndtr(points)) / _pick(chances, index)
                edges = self.edges[slots]
                found = normal_quantile(
                    edges.gather(1, index) + within.clamp(0.01, 0.99) * edges.diff().gather(1, index)
                )
            else:
                linear = self.regression[here, :column] @ clean[:column] if len(self.regression) else 0.0
                spline, shift, log_scale = self._spline(hidden, slice(column - slot, column - slot + 1), here, linear)
                found = (spline.inv(points) * log_scale.exp() + shift).clamp(-8, 8)
            seen, embedded, _ = self._read(found, here, slots)
            scores[here], clean[here], earlier, slot = found, seen, earlier + embedded, slots.stop
        return scores[self.order.argsort()].T

    def unrotated(self, gaussian: Tensor) -> Tensor:
        """Undo the rotation of `[rows, columns]`.

        Stored in float32, it is orthogonal to 1e-7 only. A sparse stretch of a column would magnify the error of its
        transpose a hundredfold and more, so its inverse is used.
        """
        return gaussian @ torch.linalg.inv(self.rotation) if len(self.rotation) else gaussian

    def forward(self, inputs: Tensor) -> Tensor:
        """The Gaussian side has the leading coordinates only; for F, the others are zero."""
        if not self.sampling:
            gaussian = self.with_density(inputs)[0]
            return (gaussian @ self.rotation if len(self.rotation) else gaussian)[..., : self.out_shape[0]]
        gaussian = functional.pad(inputs[0], (0, len(self.levels) - inputs.shape[-1]))
        return self.generate(self.unrotated(gaussian))[None]
