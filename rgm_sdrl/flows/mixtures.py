"""An autoregressive flow for a few numbers y given a context: each is a mixture of Gaussians, cut off at its bounds.

    q(y | context) = prod_k  sum_j w_kj N(y_k; m_kj, s_kj) / (its mass within the bounds)

The weights, means and scales of column k depend on the context and on y_1, ..., y_k-1. Each mean is a linear
regression on those, plus what a network adds. Tensors are `[replicas, columns, rows, ...]` unless they say otherwise.
"""

import copy
import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.special import ndtr

from rgm_sdrl.flows.gaussian import log_normal, normal_quantile
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape

#: Stands for no bound, in units of a column's spread.
UNBOUNDED = 1e6
_TRUNK_BLOCKS = 2
# A scale moves by at most this from the regression's, in log units.
LOG_SCALE_BOUND = 7
# A mean lies at most this many of its scales beyond a bound, so that some of its mass is always within.
_MOST_OVERHANG = 3
# Later columns see a residual squeezed to within this.
_LARGEST_RESIDUAL = 5


@dataclass(frozen=True)
class MixtureArchitecture(NetworkSpec):
    static = True

    trunk: int = 64
    head: int = 48
    components: int = 8

    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> "MixtureFlow":
        return MixtureFlow(self, in_shape, out_shape, replicas)


def random_weights(*shape: int, gain: float = 1.0) -> nn.Parameter:
    """The last two sizes are the inputs and the outputs."""
    return nn.Parameter(gain * torch.randn(*shape) / math.sqrt(shape[-2]))


class GatedBlock(nn.Module):
    """A residual SwiGLU block (Shazeer 2020), with weights of its own for each of the `leading` indices."""

    def __init__(self, leading: tuple[int, ...], width: int) -> None:
        super().__init__()
        self.inner = random_weights(*leading, width, 2 * width)
        self.bias = nn.Parameter(torch.zeros(*leading, 1, 2 * width))
        self.outer = random_weights(*leading, width, width, gain=0.3)

    def forward(self, units: Tensor, part: tuple[slice, ...] = ()) -> Tensor:
        gates, values = (units @ self.inner[part] + self.bias[part]).chunk(2, -1)
        return units + (functional.silu(gates) * values) @ self.outer[part]


class _Mixture(NamedTuple):
    """Each is `[replicas, columns, components, rows]`. With the rows last, sums over the components are vectorized."""

    log_weights: Tensor
    means: Tensor
    log_scales: Tensor

    def log_prob(self, values: Tensor) -> Tensor:
        standard = (values.unsqueeze(-2) - self.means) * (-self.log_scales).exp()
        return (self.log_weights + log_normal(standard) - self.log_scales).logsumexp(-2)

    def cut_off(self, low: Tensor, high: Tensor) -> "_CutOff":
        scales = self.log_scales.exp()
        # This clamps the means. The gradient of `clamp` with tensors for limits costs several times as much.
        overhang = _MOST_OVERHANG * scales
        means = self.means + (low - overhang - self.means).relu() - (self.means - high - overhang).relu()
        precisions = scales.reciprocal()
        return _CutOff(self._replace(means=means), (low - means) * precisions, (high - means) * precisions)


class _CutOff(NamedTuple):
    whole: _Mixture
    #: The bounds, in each component's own units.
    low: Tensor
    high: Tensor

    @property
    def masses(self) -> Tensor:
        return self.whole.log_weights.exp() * (ndtr(self.high) - ndtr(self.low))

    def log_prob(self, values: Tensor) -> Tensor:
        return self.whole.log_prob(values) - self.masses.sum(-2).clamp_min(1e-20).log()

    def draw(self, uniform: Tensor) -> Tensor:
        """From `[rows, 2]` uniform numbers: one picks the component, and one the place in it."""
        cumulative = self.masses.cumsum(-2)
        chosen = (cumulative < uniform[:, 0] * cumulative[..., -1:, :]).sum(-2, keepdim=True)
        chosen = chosen.clamp_max(cumulative.shape[-2] - 1)
        means, log_scales, low, high = (part.gather(-2, chosen) for part in (*self.whole[1:], self.low, self.high))
        standard = normal_quantile(torch.lerp(ndtr(low), ndtr(high), uniform[:, 1])).clamp(low, high)
        return (means + log_scales.exp() * standard).squeeze(-2)


class MixtureFlow(Network):
    """`in_shape` is the context's, and `out_shape` that of y. Both should be about standardized."""

    light = True
    #: `[context and columns, columns]`: each column's regression on the context and on the columns before it.
    regression: Tensor
    #: Its residuals' spread, and `[2, columns]` of bounds.
    spread: Tensor
    bounds: Tensor
    #: `[columns, 2 * columns, 1]`: which columns, and which of their residuals, each column may see.
    is_earlier: Tensor
    #: False only saves time, where a step cannot look at the bounds to see that there are none.
    has_bounds = True

    def __init__(self, spec: MixtureArchitecture, in_shape: Shape, out_shape: Shape, replicas: int) -> None:
        super().__init__(spec, in_shape, out_shape, replicas)
        (context,) = in_shape
        (width,) = out_shape
        self.register_buffer("regression", torch.zeros(context + width, width))
        self.register_buffer("spread", torch.ones(width))
        self.register_buffer("bounds", UNBOUNDED * torch.tensor([[-1.0], [1.0]]).repeat(1, width))
        is_earlier = torch.ones(width, width).tril(-1).repeat(1, 2)[..., None]
        self.register_buffer("is_earlier", is_earlier, persistent=False)

        self.entry = random_weights(replicas, context, spec.trunk)
        self.entry_bias = nn.Parameter(torch.zeros(replicas, 1, spec.trunk))
        self.trunk = nn.ModuleList(GatedBlock((replicas,), spec.trunk) for _ in range(_TRUNK_BLOCKS))
        self.from_trunk = random_weights(replicas, width, spec.trunk, spec.head, gain=0.7)
        self.from_earlier = random_weights(replicas, width, 2 * width, spec.head)
        self.head = GatedBlock((replicas, width), spec.head)
        # These start near zero, where the flow is its regression. The components' means start a little apart.
        self.correction = nn.Parameter(torch.zeros(replicas, context, width))
        self.exit = random_weights(replicas, width, spec.head, 3 * spec.components, gain=0.01)
        bias = torch.zeros(replicas, width, 1, 3, spec.components)
        bias[..., 1, :] = torch.linspace(-0.8, 0.8, spec.components)
        bias[..., 2, :] = -0.2
        self.exit_bias = nn.Parameter(bias.flatten(-2))

    def replica_tensors(self, index: int) -> list[Tensor]:
        return [*(weight.detach()[index] for weight in self.parameters()), self.regression, self.spread, self.bounds]

    def summarize(self, context: Tensor) -> tuple[Tensor, Tensor]:
        """All that a context `[rows, width]` contributes: to each head's units, and to each column's mean."""
        units = context @ self.entry + self.entry_bias
        for block in self.trunk:
            units = block(units)
        means = context @ (
            self.regression[: context.shape[1]] + self.spread * self.correction / context.shape[1] ** 0.5
        )
        return units[:, None] @ self.from_trunk, means

    def _mixture(self, summary: tuple[Tensor, Tensor], y: Tensor, columns: slice) -> _Mixture:
        """Of some columns of y `[rows, columns]`. Only the columns before each need to be filled in."""
        units, means = summary
        means = means + y @ self.regression[-y.shape[1] :]
        residuals = _LARGEST_RESIDUAL * ((y - means) / (_LARGEST_RESIDUAL * self.spread)).tanh()
        earlier = torch.cat([y.expand_as(residuals), residuals], -1)
        units = units[:, columns] + earlier[:, None] @ (self.from_earlier * self.is_earlier)[:, columns]
        units = self.head(units, (slice(None), columns))
        outputs = self.exit[:, columns].mT @ units.mT + self.exit_bias[:, columns].mT
        logits, shifts, log_factors = outputs.chunk(3, -2)

        spread = self.spread[columns, None, None]
        log_scales = spread.log() + LOG_SCALE_BOUND * (log_factors / LOG_SCALE_BOUND).tanh()
        return _Mixture(logits.log_softmax(-2), torch.addcmul(means.mT[:, columns, None], spread, shifts), log_scales)

    def widened(self, log_factor: float) -> "MixtureFlow":
        """A copy whose every component is wider by about this, in log units."""
        flow = copy.deepcopy(self)
        flow.exit_bias.detach().chunk(3, -1)[2].add_(log_factor)
        return flow

    def log_prob(self, y: Tensor, context: Tensor) -> Tensor:
        """`[replicas, rows]`, for y within its bounds. The context has a row for each row of y, or one for all."""
        mixture = self._mixture(self.summarize(context), y, slice(None))
        return (mixture.cut_off(*self.bounds[..., None, None]) if self.has_bounds else mixture).log_prob(y.T).sum(1)

    def sample(self, uniform: Tensor, context: Tensor) -> tuple[Tensor, Tensor]:
        """Of a lone replica: y and its log density, from `[rows, columns, 2]` uniform numbers."""
        summary = self.summarize(context)
        y = torch.zeros_like(uniform[..., 0])
        log_prob = torch.zeros_like(y[:, 0])
        for place in range(y.shape[1]):
            mixture = self._mixture(summary, y, slice(place, place + 1)).cut_off(*self.bounds[:, place])
            y[:, place] = mixture.draw(uniform[:, place])[0, 0]
            log_prob += mixture.log_prob(y[:, place])[0, 0]
        return y, log_prob
