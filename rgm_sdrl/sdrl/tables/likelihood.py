"""The dependence "likelihood": that of y under a model on R(x). Up to y's entropy, it bounds I(R(x); y) from below."""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import silu, softplus

from rgm_sdrl.estimators.fold import Fold
from rgm_sdrl.estimators.neural import Stack
from rgm_sdrl.networks.base import Network
from rgm_sdrl.networks.mlp import MLP
from rgm_sdrl.sdrl.pulls import Pull
from rgm_sdrl.sdrl.readout.distribution import BINS
from rgm_sdrl.sdrl.settings import Settings
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.optimizers import Optimizer
from rgm_sdrl.validation.ablation import in_use

_HEAD_UNITS = 32
#: In standard deviations of y.
_LEAST_SCALE = 0.05
#: The weights that are kept are an average over about this share of the steps so far.
_AVERAGED_SHARE = 0.15


def _on_columns(linear: Network, columns: Tensor) -> Tensor:
    """With so few inputs and outputs, products and softmaxes are much faster if the rows are the last axis."""
    weight, bias = linear.parameters()
    return torch.baddbmm(bias.mT, weight.mT, columns)


class Heads(nn.Module):
    """A model of y for each number of leading features. All folds share it, which makes their features alike.

    It gives the probabilities of the classes; or for each column of numbers those of its quantile bins, its mean and
    its spread.
    """

    def __init__(self, stack: Stack, sample: Fold, counts: Sequence[int]) -> None:
        super().__init__()
        leading = torch.arange(counts[-1])[:, None] < torch.tensor(counts)[:, None, None]
        self.leading = leading.to(stack.device, torch.float32)
        self.edges = None
        outputs = sample.y.shape[1]
        if sample.response.classes is None:
            edges = np.quantile(sample.y[:], np.arange(1, BINS) / BINS, axis=0)
            self.edges = torch.from_numpy(edges[..., None]).to(stack.device, torch.float32)
            self.spread_weight = float(in_use("the likelihood of y's spread"))
            outputs *= BINS + 2
        self.hidden = stack.build("head", MLP(()), (counts[-1],), (_HEAD_UNITS,), len(counts))
        self.output = stack.build("outputs", MLP(()), (counts[-1] + _HEAD_UNITS,), (outputs,), len(counts))

    def forward(self, features: Tensor, y: Tensor) -> Tensor:
        """Each row's loss, as the mean over the heads, for `features [rows, d]` and `y [rows, q]`."""
        seen = features.T * self.leading
        outputs = _on_columns(self.output, torch.cat([seen, silu(_on_columns(self.hidden, seen))], 1))
        if self.edges is None:
            return -(outputs.log_softmax(1) * y.T).sum(1).mean(0)
        logits, means, spreads = outputs.unflatten(1, (-1, BINS + 2)).split([BINS, 1, 1], 2)
        bins = (self.edges < y.T).sum(0)[:, None].expand(means.shape)
        errors = means - y.T[:, None]
        scales = softplus(spreads) + _LEAST_SCALE
        laplace = scales.log() + errors.detach().abs() / scales
        return (errors.square() + self.spread_weight * laplace - logits.log_softmax(2).gather(2, bins)).mean((0, 1, 2))


class LikelihoodLearner(Learner):
    """One network for each fold. All see the same batch, in which each ignores the rows that it holds out."""

    def __init__(
        self, features: Network, heads: Heads, pull: Pull, settings: Settings, steps: int, lasso: float
    ) -> None:
        self.features = features
        #: The running averages of the weights, which are what is judged and kept.
        self.average = copy.deepcopy(features)
        self.average_heads = copy.deepcopy(heads)
        self.heads = heads
        self.pull = pull
        self.lam = settings.recipe.lam_for(features.out_shape[0])
        self.steps = steps
        self.lasso = lasso
        self.weight_of_mean = in_use("the likelihood of the folds' mean") / (features.replicas - 1)
        self.optimizer = Optimizer(settings.optimizer, [features, heads])
        networks: dict[str, Network] = {"features": features, "average": self.average}
        for name, each in (("heads", heads), ("average_heads", self.average_heads)):
            networks |= {f"{name}.hidden": each.hidden, f"{name}.output": each.output}
        super().__init__(networks | pull.networks, {"features": self.optimizer} | pull.optimizers)
        self.static &= pull.static
        self.first_layer = features.get_parameter("layers.0.weight")
        self._averages = [*self.average.parameters(), *self.average_heads.parameters()]
        self._averaging = self.first_layer.new_zeros(())
        self._threshold = self.first_layer.new_zeros(())

    def set_progress(self, progress: float) -> None:
        super().set_progress(progress)
        self.pull.set_progress(progress)
        self._averaging.fill_(1 / (1 + _AVERAGED_SHARE * progress * self.steps))
        self._threshold.fill_(self.lasso * self.optimizer.spec.rate(progress))

    def step(self, batch: Batch) -> dict[str, Tensor]:
        z = self.features(batch["x"] + batch["jitter"] if "jitter" in batch else batch["x"])
        z = z + batch["noise"] if "noise" in batch else z
        # `[folds, rows]`. A row's shares sum to 1, and that of the fold which holds it out is 0.
        shares = batch["shares"][0].T
        mean_z = (shares[..., None] * z).sum(0, keepdim=True)
        # The mean counts as one more fold, or folds that give a feature opposite signs would cancel in it.
        weights = torch.cat([shares, torch.full_like(shares[:1], self.weight_of_mean)]).flatten()
        losses = self.heads(torch.cat([z, mean_z]).flatten(0, 1), batch["y"][0].repeat(len(z) + 1, 1))
        dependence = losses[None] @ (weights / -weights.sum())
        pull = self.pull(mean_z, batch["reference"])
        loss = self.lam * pull - dependence
        self.optimizer.descend(loss)
        with torch.no_grad():
            if self.lasso:  # the proximal step of a group lasso, which switches useless inputs off
                norms = self.first_layer.norm(dim=-1, keepdim=True).clamp_min(torch.finfo().tiny)
                self.first_layer.mul_((1 - self._threshold / norms).clamp_min(0))
            for average, weight in zip(self._averages, self.optimizer.weights, strict=True):
                average.lerp_(weight, self._averaging)
            return {"loss": loss, "dependence": dependence, "pull": pull, "mean_square": mean_z.square().mean((1, 2))}
