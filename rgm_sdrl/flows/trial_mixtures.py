"""The density of one trial given a context: a mixture whose every weight, mean and covariance a network gives.

    q(trial | context) = sum_j  w_j  N(its numbers; m_j, S_j)  prod_c  p_jc(its level in the discrete channel c)

A count has the mass of its interval in place of a density.

The network runs once for each context, and a further trial costs only this sum. So hundreds of trials are cheap.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

from rgm_sdrl import rounding
from rgm_sdrl.flows.mixtures import LOG_SCALE_BOUND, GatedBlock, random_weights
from rgm_sdrl.networks.base import Network, NetworkSpec, Shape


def _log_mass(gaps: Tensor, down: Tensor, up: Tensor, log_scales: Tensor) -> Tensor:
    """Of intervals, under the logistic law that is nearest to a Gaussian. Its tails need no special function."""
    slopes = 1.702 * (-log_scales).exp()  # at which the two distribution functions differ by under 0.01
    spans = (up - down).clamp_min(rounding.DOUBLE) * slopes
    return logsigmoid((gaps + up) * slopes) + logsigmoid(-(gaps + down) * slopes) + (-(-spans).expm1()).log()


@dataclass(frozen=True)
class TrialArchitecture(NetworkSpec):
    static = True

    #: How many levels each discrete channel has.
    levels: tuple[int, ...] = ()
    trunk: int = 64
    blocks: int = 3
    components: int = 16

    def build(self, in_shape: Shape, out_shape: Shape, replicas: int = 1) -> "TrialMixture":
        return TrialMixture(self, in_shape, out_shape, replicas)


class TrialMixture(Network):
    """`in_shape` is the context's. A trial, of `out_shape`, has its numbers and then an indicator for each level."""

    light = True
    #: `[context, numbers]`: the regression that the mixture is centred on, and its residuals' spread.
    regression: Tensor
    spread: Tensor

    def __init__(self, spec: TrialArchitecture, in_shape: Shape, out_shape: Shape, replicas: int) -> None:
        super().__init__(spec, in_shape, out_shape, replicas)
        (context,) = in_shape
        self.numbers = out_shape[0] - sum(spec.levels)
        self.components = spec.components
        #: Of each component: its weight, means, log scales, slopes in the earlier numbers, and levels.
        self.sizes = [1, self.numbers, self.numbers, self.numbers**2, *spec.levels]
        self.register_buffer("regression", torch.zeros(context, self.numbers))
        self.register_buffer("spread", torch.ones(self.numbers))

        self.entry = random_weights(replicas, context, spec.trunk)
        self.entry_bias = nn.Parameter(torch.zeros(replicas, 1, spec.trunk))
        self.trunk = nn.ModuleList(GatedBlock((replicas,), spec.trunk) for _ in range(spec.blocks))
        self.exit = random_weights(replicas, spec.trunk, spec.components * sum(self.sizes), gain=0.01)
        # The components start apart, in their means and in the levels that they favour.
        bias = torch.randn(replicas, 1, spec.components, sum(self.sizes))
        weights, _, log_scales, slopes, *_ = bias.split(self.sizes, -1)
        weights.zero_()
        log_scales.fill_(-1)
        slopes.zero_()
        self.exit_bias = nn.Parameter(bias.flatten(-2))

    def replica_tensors(self, index: int) -> list[Tensor]:
        return [*(weight.detach()[index] for weight in self.parameters()), self.regression, self.spread]

    def log_prob(self, y: Tensor, context: Tensor) -> Tensor:
        """`[replicas, rows]`: the mean over the trials of y `[rows or 1, trials, width]`, up to a constant.

        With counts, y goes on with the way from each number down to its interval's start, and then up to its end.
        """
        y, intervals = y.tensor_split(self.out_shape, -1)
        units = context @ self.entry + self.entry_bias
        for block in self.trunk:
            units = block(units)
        outputs = (units @ self.exit + self.exit_bias).unflatten(-1, (self.components, -1))
        logits, means, log_scales, slopes, *of_levels = outputs.split(self.sizes, -1)
        log_scales = LOG_SCALE_BOUND * (log_scales / LOG_SCALE_BOUND).tanh()

        # From here on, tensors are `[replicas, rows, components, ..., trials]`.
        log_prob = logits.log_softmax(-2)
        if of_levels:
            log_shares = torch.cat([each.log_softmax(-1) for each in of_levels], -1)
            log_prob = log_prob + log_shares @ y[..., self.numbers :].mT
        if self.numbers:
            residuals = ((y[..., : self.numbers] - (context @ self.regression)[:, None]) / self.spread).mT
            gaps = residuals[:, None] - means[..., None]
            if self.numbers > 1:
                gaps = gaps - slopes.unflatten(-1, (self.numbers, -1)).tril(-1) @ residuals[:, None]
            log_scales = log_scales[..., None]
            of_numbers = -log_scales - gaps.square() * (0.5 * (-2 * log_scales).exp())
            if intervals.shape[-1]:
                down, up = ((each / self.spread).mT[:, None] for each in intervals.chunk(2, -1))
                of_numbers = torch.where(up > down, _log_mass(gaps, down, up, log_scales), of_numbers)
            log_prob = log_prob + of_numbers.sum(-2)
        return log_prob.logsumexp(-2).mean(-1)
