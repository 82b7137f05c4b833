"""Fits a `MixtureFlow` by maximum likelihood. Several weight decays train side by side, and held-out rows choose."""

import copy
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.estimators.base import at_snapshots
from rgm_sdrl.flows.conjugate_gradients import stopped_regressions
from rgm_sdrl.flows.linear_start import LEAST_SPREAD, regressions
from rgm_sdrl.flows.mixtures import MixtureArchitecture, MixtureFlow
from rgm_sdrl.networks.base import Network, seeded
from rgm_sdrl.rows import blocks
from rgm_sdrl.training.batches import Rows
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam, Optimizer
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Plan

_OPTIMIZER = Adam(0.01, schedule="one_cycle")
_LARGEST_GRADIENT = 2.0
#: The weights that are judged and kept are an average over about this share of the steps.
_AVERAGED_SHARE = 0.03
_VALIDATIONS = 25
#: Training ends once no replica has improved for this share of the steps.
_PATIENCE = 0.4
_REGRESSION_ROWS = 20_000
#: Ridge regression takes time that is cubic in the context's width, so a wider one is regressed iteratively.
_WIDEST_RIDGE = 256
_ROWS_A_PASS = 1024
#: From this many columns on, the heads are smaller, since each has weights of its own.
_MANY_COLUMNS = 7


class Examples(NamedTuple):
    """Rows of y, each with its context."""

    y: np.ndarray
    context: np.ndarray


class FittedMixture(NamedTuple):
    flow: MixtureFlow
    #: The held-out rows' mean negative log density.
    loss: float
    weight_decay: float
    history: History
    replica: int
    #: The flow as it was at the trainer's snapshots.
    snapshots: dict[int, MixtureFlow]


class _MixtureLearner(Learner):
    def __init__(self, flow: MixtureFlow, decays: Sequence[float], steps: int) -> None:
        self.flow = flow
        self.averaged = copy.deepcopy(flow).requires_grad_(False)
        super().__init__({"flow": flow, "averaged": self.averaged}, {"flow": Optimizer(_OPTIMIZER, [flow])})
        self.decays = torch.tensor(decays, dtype=torch.float32, device=flow.spread.device)
        self.shrinkage = torch.ones_like(self.decays)
        self.update = 1 / max(_AVERAGED_SHARE * steps, 1)
        self.decayed = [weight for name, weight in flow.named_parameters() if "bias" not in name]

    def set_progress(self, progress: float) -> None:
        super().set_progress(progress)
        self.shrinkage.copy_(1 - _OPTIMIZER.rate(progress) * self.decays)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        loss = -self.flow.log_prob(batch["y"][0], batch["context"][0]).mean(1)
        self.optimizers["flow"].descend(loss, _LARGEST_GRADIENT)
        with torch.no_grad():
            for weight in self.decayed:  # as AdamW does, but each replica by its own decay
                weight.mul_(self.shrinkage.view(-1, *[1] * (weight.ndim - 1)))
            torch._foreach_lerp_(list(self.averaged.parameters()), list(self.flow.parameters()), self.update)
        return {"negative_log_likelihood": loss}


def _regressions(training: Examples) -> tuple[np.ndarray, np.ndarray]:
    """Of each column on the context and the columns before it: the coefficients, and the residuals' spreads."""
    y = training.y[:_REGRESSION_ROWS]
    inputs = np.hstack([training.context[:_REGRESSION_ROWS], y])
    context_width = training.context.shape[1]
    seen = context_width + np.arange(y.shape[1])
    if context_width > _WIDEST_RIDGE:
        is_seen = np.arange(inputs.shape[1])[:, None] < seen
        return stopped_regressions(inputs, y, is_seen)
    coefficients, spreads = regressions(inputs, start=context_width)
    return coefficients.T, spreads


def _set_linear_start(flow: MixtureFlow, training: Examples, bounds: np.ndarray) -> None:
    coefficients, spreads = _regressions(training)
    flow.regression.copy_(torch.from_numpy(coefficients))
    flow.spread.copy_(torch.from_numpy(spreads.clip(LEAST_SPREAD)))
    flow.bounds.copy_(torch.from_numpy(bounds).clamp(*flow.bounds))


def fit_mixture(
    training: Examples, held_out: Examples, bounds: np.ndarray, decays: Sequence[float], plan: Plan, seeds: Seeds
) -> FittedMixture:
    """`bounds` is `[2, columns]`, and may be infinite."""
    width = training.y.shape[1]
    architecture = MixtureArchitecture() if width < _MANY_COLUMNS else MixtureArchitecture(head=32, components=4)
    with seeded(seeds[f"{plan.stage} network"]):
        flow = architecture.build(training.context.shape[1:], (width,), len(decays)).float()
    _set_linear_start(flow, training, bounds)
    device = plan.trainer.torch_device()
    learner = _MixtureLearner(flow.to(device), decays, plan.steps)
    y, context = (torch.from_numpy(part).float().to(device) for part in held_out)

    def held_out_loss() -> Tensor:
        parts = [learner.averaged.log_prob(y[rows], context[rows]) for rows in blocks(len(y), _ROWS_A_PASS)]
        return -torch.cat(parts, 1).mean(1)

    tables = {name: torch.from_numpy(part).float().to(device) for name, part in training._asdict().items()}
    batches = Rows(tables, [len(training.y)], plan.batch_size, seeds[f"{plan.stage} rows"])
    patience = max(int(_PATIENCE * plan.steps), 1)
    stopping = EarlyStopping(learner.averaged, held_out_loss, patience, every=plan.steps // _VALIDATIONS)
    stopping.review(0)
    history = train(learner, batches, plan, seeds[plan.stage], stopping)
    best = int(stopping.losses.argmin())

    def chosen(network: Network) -> MixtureFlow:
        single = network.replica(best)
        assert isinstance(single, MixtureFlow)
        return single

    snapshots = at_snapshots(learner, history, lambda: chosen(learner.averaged))
    return FittedMixture(chosen(stopping.best), stopping.losses[best].item(), decays[best], history, best, snapshots)
