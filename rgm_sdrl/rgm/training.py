"""Trains restarts of RGM's two networks: from an initializer's proposals, through a trial, to the end."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd
import torch

from rgm_sdrl.errors import InputError, check_count
from rgm_sdrl.estimators.base import at_snapshots
from rgm_sdrl.networks import MLP, NetworkSpec, as_network
from rgm_sdrl.networks.base import Network, seeded
from rgm_sdrl.networks.mlp import StackedMLP
from rgm_sdrl.rgm.clouds import Cloud
from rgm_sdrl.rgm.learners import LandmarkLearner, RGMLearner
from rgm_sdrl.rgm.maps import MapPair
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.problem import Problem
from rgm_sdrl.rgm.ranking import Ranking
from rgm_sdrl.rgm.start import Start
from rgm_sdrl.rows import ROWS_FOR_ALL_PAIRS
from rgm_sdrl.training.batches import Rows, Source, combined
from rgm_sdrl.training.history import History
from rgm_sdrl.training.learner import Batch
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam, OptimizerLike, as_optimizer
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Plan, Trainer, as_trainer
from rgm_sdrl.validation.choices import Choice

# The default (steps, rate): networks that were fitted to a proposal need fewer steps than random ones.
_FROM_PROPOSALS = (200, 5e-3)
_FROM_RANDOM = (600, 3e-3)
_LANDMARK_STEPS = 100
_LANDMARK_RATE = 1e-2
# After this many steps, proposed restarts that repeat a better one, or trail far behind, are dropped.
_TRIAL_STEPS = 25
_MOST_FINALISTS = 4
# The rows of each cloud that rank the restarts: more if that ranking chooses the winner.
_RANKING_ROWS = 512


@dataclass(frozen=True)
class Setup:
    """What is trained, from where, and for how long."""

    forward: NetworkSpec
    backward: NetworkSpec
    optimizer: OptimizerLike
    restarts: int
    start: Start
    trainer: Trainer
    #: Whether the lowest loss will win. Otherwise the caller chooses among a few finalists, by a score of its own.
    loss_decides: bool
    #: Used where the trainer leaves them open. Without `steps`, they depend on the start.
    batch_size: int
    steps: int | None = None

    @classmethod
    def of(cls, estimator: Any, start: Start, loss_decides: bool, batch_size: int, steps: int | None = None) -> "Setup":
        """From an estimator's `network`, `network_back`, `optimizer`, `n_init` and `trainer`."""
        forward = as_network("network", estimator.network, MLP())
        backward = as_network("network_back", estimator.network_back, forward)
        restarts = check_count("n_init", estimator.n_init)
        as_optimizer("optimizer", estimator.optimizer, 1.0, "cosine")  # a wrong one is refused before the search
        trainer = as_trainer(estimator.trainer)
        return cls(forward, backward, estimator.optimizer, restarts, start, trainer, loss_decides, batch_size, steps)


@dataclass
class Record:
    """What a fitted aligner tells of its training."""

    history: pd.DataFrame
    steps: int
    #: Of each restart that was trained to the end.
    losses: np.ndarray
    snapshots: dict[int, MapPair]
    diverged: int = 0
    choices: dict[str, Choice] = field(default_factory=dict)


@dataclass
class TrainedMaps:
    """All the candidates that a training leaves."""

    ranking: Ranking
    history: History
    #: Each restart that survived, by its number, the lowest loss first.
    trained: dict[int, MapPair]
    #: The initializer's proposals that can be kept as they are.
    proposed: list[MapPair]
    diverged: int

    @property
    def lowest_loss(self) -> MapPair:
        return next(iter(self.trained.values()))

    def record(self, kept: MapPair) -> Record:
        """With the history and snapshots of the restart that `kept` is, or else of the best one."""
        best = self.ranking.survivors[0]
        restart = next((number for number, own in self.trained.items() if own is kept), best)
        learner = self.ranking.learner
        snapshots = at_snapshots(learner, self.history, lambda: learner.maps_of(restart, "trained"))
        losses = self.ranking.losses.numpy()
        choice = Choice(best + 1, "RGM's loss", {number + 1: float(losses[number]) for number in self.trained})
        history = self.history
        return Record(history.frame(restart), history.step, losses, snapshots, self.diverged, {"restart": choice})


def proposals_of(problem: Problem, setup: Setup, seed: int) -> list[MapPair]:
    """Those of the setup's initializer, checked."""
    proposals = list(setup.start.propose(problem, setup.restarts, seed) or ())
    if not all(isinstance(proposal, MapPair) for proposal in proposals):
        raise InputError(f"{type(setup.start).__name__}.propose must return a list of MapPair")
    for proposal in proposals:
        _check_widths(proposal, problem)
    return proposals


@torch.no_grad()
def _check_widths(proposal: MapPair, problem: Problem) -> None:
    x, y = (cloud.sample(2).float()[None] for cloud in (problem.x, problem.y))
    rule = f"a proposal must map rows of {problem.x.width} columns to {problem.y.width}, and back"
    try:
        widths = proposal.forward(x).shape[-1], proposal.backward(y).shape[-1]
    except RuntimeError as error:
        raise InputError(f"{rule}; yours failed with: {error}") from error
    if widths != (problem.y.width, problem.x.width):
        raise InputError(rule)


@torch.no_grad()
def _landmark_targets(problem: Problem, proposals: Sequence[MapPair]) -> Batch:
    """The landmarks, their masses, and where each proposal sends them."""
    of_x, of_y = problem.landmarks
    x = of_x.points.float()[None]
    y = of_y.points.float()[None]
    fx = torch.cat([proposal.forward(x) for proposal in proposals])
    by = torch.cat([proposal.backward(y) for proposal in proposals])
    masses = {"masses_x": torch.from_numpy(of_x.masses), "masses_y": torch.from_numpy(of_y.masses)}
    return {"x": x, "y": y, "fx": fx, "by": by} | masses


def _fit_to_proposals(learner: RGMLearner, problem: Problem, proposals: list[MapPair], plan: Plan, seed: int) -> None:
    one_each = list(islice(cycle(proposals), learner.forward.replicas))
    device = plan.trainer.torch_device()
    targets = {name: tensor.float().to(device) for name, tensor in _landmark_targets(problem, one_each).items()}
    regression = LandmarkLearner(learner.forward, learner.backward, Adam(_LANDMARK_RATE))
    train(regression, lambda _: targets, plan.preliminary("landmarks", _LANDMARK_STEPS), seed)


def batches_of(x: Cloud, y: Cloud, paired: Batch, batch_size: int, seeds: Seeds) -> Source:
    """Rows of the two clouds, drawn independently, and of any known pairs."""
    sources = []
    for name, cloud in (("x", x), ("y", y)):
        weights = None if cloud.weights is None else [cloud.weights]
        sources.append(Rows({name: cloud.points}, [len(cloud)], batch_size, seeds[name], weights))
    if paired:
        sources.append(Rows(paired, [len(paired["paired_x"])], batch_size, seeds["pairs"]))
    return combined(*sources)


def _build(spec: NetworkSpec, inputs: Cloud, outputs: Cloud, setup: Setup) -> Network:
    network = spec.build((inputs.width,), (outputs.width,), setup.restarts)
    if isinstance(network, StackedMLP) and network.centre is not None:
        network.centre[:] = inputs.typical_points().mean(0)
    return network.to(setup.trainer.torch_device(), torch.float32)


def train_maps(problem: Problem, objective: Objective, setup: Setup, seeds: Seeds, rows: int) -> TrainedMaps:
    """Start the restarts, drop the hopeless ones, train the rest, and rank them. An epoch has `rows` rows."""
    device = setup.trainer.torch_device()
    with seeded(seeds["networks"]):
        forward = _build(setup.forward, problem.x, problem.y, setup)
        backward = _build(setup.backward, problem.y, problem.x, setup)

    proposals = proposals_of(problem, setup, seeds["start"])
    steps, rate = _FROM_PROPOSALS if proposals else _FROM_RANDOM
    plan = setup.trainer.planned(rows, setup.steps or steps, setup.batch_size)
    learner = RGMLearner(forward, backward, objective, as_optimizer("optimizer", setup.optimizer, rate, "cosine"))
    if proposals:
        _fit_to_proposals(learner, problem, proposals, plan, seeds["landmarks"])

    x = problem.x.to(device)
    y = problem.y.to(device)
    paired = {}
    if problem.pairs is not None:
        paired = {name: points.to(device) for name, points in zip(("paired_x", "paired_y"), problem.paired())}
    batches = batches_of(x, y, paired, plan.batch_size, seeds)

    diverged_in_trial = 0
    if proposals and setup.restarts > 1:
        history = train(learner, batches, plan.preliminary("trial", min(_TRIAL_STEPS, plan.steps)), seeds["trial"])
        trial = Ranking.of(learner, history, x, y, paired, _RANKING_ROWS)
        finalists = trial.finalists()
        learner = learner.narrowed(finalists if setup.loss_decides else finalists[:_MOST_FINALISTS])
        diverged_in_trial = trial.diverged

    history = train(learner, batches, plan, seeds["training"])
    is_deciding = setup.loss_decides and learner.forward.replicas > 1
    ranking = Ranking.of(learner, history, x, y, paired, ROWS_FOR_ALL_PAIRS if is_deciding else _RANKING_ROWS)
    return TrainedMaps(
        ranking,
        history,
        trained={restart: learner.maps_of(restart, "trained") for restart in ranking.survivors},
        proposed=[proposal for proposal in proposals if proposal.are_affine],
        diverged=diverged_in_trial + ranking.diverged,
    )
