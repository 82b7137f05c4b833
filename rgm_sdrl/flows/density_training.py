"""Trains a conditional density by maximum likelihood. Weight decays race side by side, and the best one goes on."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from rgm_sdrl.estimators.base import at_snapshots
from rgm_sdrl.rows import ROWS_A_PASS, blocks
from rgm_sdrl.training.batches import Rows
from rgm_sdrl.training.early_stopping import EarlyStopping
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch, Learner
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam, Optimizer
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Plan
from rgm_sdrl.validation.choices import Choice, choose

_OPTIMIZER = Adam(0.01, schedule="one_cycle")
_LARGEST_GRADIENT = 2.0
#: The weights that are judged and kept are an average over about this share of the steps.
_AVERAGED_SHARE = 0.03
_VALIDATIONS = 25
#: Training ends once no replica has improved for this share of the steps.
_PATIENCE = 0.4
#: The decays race for a third of the steps, and for at least this many. Before that the weakest always leads.
_SHORTEST_RACE = 300
LOSS = "negative log density"

#: A `Network` whose `log_prob(y, context)` gives `[replicas, rows]`.
DensityNetwork = Any


class Examples(NamedTuple):
    """Rows of y, each with its context."""

    y: np.ndarray
    context: np.ndarray


class Trained(NamedTuple):
    network: DensityNetwork
    #: Of each held-out row.
    losses: np.ndarray
    weight_decay: Choice
    history: History
    #: The network as it was at the trainer's snapshots.
    snapshots: dict[int, DensityNetwork]


class _DensityLearner(Learner):
    """It takes the `part` of a run that has `steps` in all."""

    def __init__(self, flow: DensityNetwork, decays: Sequence[float], steps: int, part: range) -> None:
        self.flow = flow
        self.averaged = copy.deepcopy(flow).requires_grad_(False)
        super().__init__({"flow": flow, "averaged": self.averaged}, {"flow": Optimizer(_OPTIMIZER, [flow])})
        self.steps = steps
        self.part = part
        self.decays = torch.tensor(decays, dtype=torch.float32, device=flow.spread.device)
        self.shrinkage = torch.ones_like(self.decays)
        self.update = 1 / max(_AVERAGED_SHARE * steps, 1)
        self.weights_now = list(flow.parameters())
        self.weights_averaged = list(self.averaged.parameters())
        self.decayed = [weight for name, weight in flow.named_parameters() if "bias" not in name]
        self.factors = [self.shrinkage.view(-1, *[1] * (weight.ndim - 1)) for weight in self.decayed]

    def set_progress(self, progress: float) -> None:
        progress = (self.part.start + progress * len(self.part)) / self.steps
        super().set_progress(progress)
        self.shrinkage.copy_(1 - _OPTIMIZER.rate(progress) * self.decays)

    def step(self, batch: Batch) -> dict[str, Tensor]:
        loss = -self.flow.log_prob(batch["y"][0], batch["context"][0]).mean(1)
        self.optimizers["flow"].descend(loss, _LARGEST_GRADIENT)
        with torch.no_grad():
            torch._foreach_mul_(self.decayed, self.factors)  # as AdamW does, but each replica by its own decay
            torch._foreach_lerp_(self.weights_averaged, self.weights_now, self.update)
        return {"negative_log_likelihood": loss}

    def continued(self, replica: int) -> "_DensityLearner":
        """One replica with its average and its optimizer's state, for the rest of the run."""
        rest = range(self.part.stop, self.steps)
        learner = _DensityLearner(self.flow.subset([replica]), [self.decays[replica].item()], self.steps, rest)
        state = self.state()
        for name, tensor in learner.state().items():
            tensor.copy_(state[name] if state[name].shape == tensor.shape else state[name][replica])
        return learner


def _part_of(plan: Plan, part: range) -> Plan:
    """The plan of some steps, with the snapshots that fall among them."""
    marks = [round(min(fraction, 1) * plan.steps) for fraction in plan.trainer.snapshots]
    snapshots = [(mark - part.start) / len(part) for mark in marks if part.start <= mark <= part.stop]
    shorter = plan if part.stop == plan.steps else plan.preliminary(f"{plan.stage}-decays", len(part))
    return replace(shorter, steps=len(part), trainer=replace(shorter.trainer, snapshots=snapshots))


def train_density(
    network: DensityNetwork, training: Examples, held_out: Examples, decays: Sequence[float], plan: Plan, seeds: Seeds
) -> Trained:
    """`network` has a replica for each decay."""
    device = plan.trainer.torch_device()
    y, context = (torch.from_numpy(part).float().to(device) for part in held_out)
    tables = {name: torch.from_numpy(part).float().to(device) for name, part in training._asdict().items()}
    batches = Rows(tables, [len(training.y)], plan.batch_size, seeds[f"{plan.stage} rows"])

    @torch.no_grad()
    def losses_of(judged: DensityNetwork) -> Tensor:
        return -torch.cat([judged.log_prob(y[rows], context[rows]) for rows in blocks(len(y), ROWS_A_PASS)], 1)

    def run(learner: _DensityLearner, best_so_far: DensityNetwork) -> tuple[History, DensityNetwork]:
        patience = max(int(_PATIENCE * plan.steps), 1)
        every = plan.steps // _VALIDATIONS
        stopping = EarlyStopping(learner.averaged, lambda: losses_of(learner.averaged).mean(1), patience, every)
        stopping.best = best_so_far
        stopping.losses = losses_of(best_so_far).mean(1).cpu().double().nan_to_num(torch.inf)
        first = learner.part.start
        part = _part_of(plan, learner.part)
        return train(learner, lambda step: batches(first + step), part, seeds[plan.stage], stopping), stopping.best

    race = min(max(plan.steps // 3, _SHORTEST_RACE), plan.steps) if len(decays) > 1 else plan.steps
    learner = _DensityLearner(network.to(device), decays, plan.steps, range(race))
    history, best = run(learner, copy.deepcopy(learner.averaged))
    # A weak decay starts faster and overfits later, so it must lead a stronger one clearly.
    strongest_first = dict(sorted(zip(decays, losses_of(best).cpu().numpy()), reverse=True))
    choice = choose(strongest_first, LOSS, errors=3 if race < plan.steps else 0)
    winner = list(decays).index(choice.winner)
    snapshots = at_snapshots(learner, history, lambda: learner.averaged.replica(winner))
    history.means = [means[:, [winner]] for means in history.means]
    best = best.subset([winner])
    if race < plan.steps:
        alone = learner.continued(winner)
        later, best = run(alone, best.requires_grad_(False))
        later_snapshots = at_snapshots(alone, later, lambda: alone.averaged.replica(0))
        snapshots |= {history.step + step: each for step, each in later_snapshots.items()}
        history.extend(later)
    return Trained(best.replica(0), losses_of(best)[0].cpu().numpy(), choice, history, snapshots)
