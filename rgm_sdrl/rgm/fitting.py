"""Fits RGM's maps to two clouds of tensors, for the aligner and the sampler alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch

from rgm_sdrl.errors import InputError, check_count, check_number, component, listed
from rgm_sdrl.measures import KL
from rgm_sdrl.measures.names import COSTS, DiscrepancyLike, as_costs, as_discrepancy
from rgm_sdrl.networks import MLP, NetworkSpec, as_network
from rgm_sdrl.networks.base import seeded
from rgm_sdrl.rgm.candidates import Candidate
from rgm_sdrl.rgm.clouds import Cloud, Problem
from rgm_sdrl.rgm.learners import RGMLearner
from rgm_sdrl.rgm.objective import Objective, multipliers
from rgm_sdrl.rgm.restarts import Standings
from rgm_sdrl.rgm.starts import STARTS, GromovStart, Start
from rgm_sdrl.rgm.terms import RoundTrip, Term
from rgm_sdrl.training.batches import Rows, combined
from rgm_sdrl.training.history import History
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import OptimizerSpec, as_optimizer
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Plan

# After this many steps, informed restarts that repeat a better one, or trail far behind, are dropped.
_TRIAL_STEPS = 25


@dataclass(frozen=True)
class Design:
    """What is trained, and from where."""

    forward: NetworkSpec
    backward: NetworkSpec
    optimizer: OptimizerSpec
    start: Start
    restarts: int

    @classmethod
    def of(cls, estimator: Any) -> "Design":
        start: Start = component("init", estimator.init, Start, STARTS)
        own = estimator.network, estimator.network_back, estimator.cost_y, *listed(estimator.terms)
        usual = as_costs(estimator.cost, None)[0] == COSTS["rbf"]() and not estimator.lam_cycle
        if estimator.init == "auto" and not (usual and all(part is None for part in own)):
            start = GromovStart()  # the user's own network and loss decide, and no linear map overrules them
        forward = as_network("network", estimator.network, MLP())
        backward = as_network("network_back", estimator.network_back, forward)
        optimizer = as_optimizer("optimizer", estimator.optimizer, start.rate, "cosine")
        return cls(forward, backward, optimizer, start, check_count("n_init", estimator.n_init))


def objective_of(estimator: Any, problem: Problem, discrepancy: DiscrepancyLike) -> Objective:
    """An estimator's loss, with its costs and kernels fitted to the clouds."""
    added, (cost_x, cost_y) = estimator.terms, as_costs(estimator.cost, estimator.cost_y)
    if not isinstance(added, list | tuple) or not all(isinstance(term, Term) for term in added):
        raise InputError(f"terms must be a list of Term objects, not {added!r}")
    if check_number("lam_cycle", estimator.lam_cycle) and not isinstance(as_discrepancy(discrepancy), KL):
        added = [RoundTrip(estimator.lam_cycle), *added]
    a, b = problem.x.typical_points(), problem.y.typical_points()
    fitted = cost_x.fit(a), cost_y.fit(b), as_discrepancy(discrepancy).fit(a, b)
    return Objective(*fitted, multipliers(estimator), tuple(added))


@dataclass
class FittedMaps:
    standings: Standings
    history: History
    diverged: int
    untrained: Sequence[Candidate]

    def trained(self) -> list[Candidate]:
        """The restarts that survive, the lowest loss first."""
        learner, scores = self.standings.learner, self.standings.scores
        alive = [index for index in scores.argsort().tolist() if scores[index].isfinite()]
        return [Candidate("trained", learner.forward.replica(n), learner.backward.replica(n), n) for n in alive]


def fit_maps(problem: Problem, objective: Objective, design: Design, plan: Plan, seed: RandomState) -> FittedMaps:
    """Start the restarts, drop the hopeless ones, train the rest, and rank them."""
    pairs, informed, device = problem.pairs, design.start.informed, plan.trainer.torch_device()
    trial = informed and design.restarts > 1
    names = "networks", informed and "start", "x", "y", pairs is not None and "pairs", trial and "trial", "training"
    seeds, shapes = Seeds(seed, *names), (tuple(problem.x.points.shape[1:]), tuple(problem.y.points.shape[1:]))
    with seeded(seeds["networks"]):
        forward = design.forward.build(*shapes, design.restarts).to(device, torch.float32)
        backward = design.backward.build(shapes[1], shapes[0], design.restarts).to(device, torch.float32)
    learner = RGMLearner(forward, backward, objective, design.optimizer)
    untrained = design.start.propose(learner, problem, plan, seeds["start"]) or ()

    x, y = (Cloud(cloud.points.to(device), cloud.weights) for cloud in (problem.x, problem.y))
    sources = [
        Rows({name: c.points}, [len(c)], plan.batch_size, seeds[name], None if c.weights is None else [c.weights])
        for name, c in (("x", x), ("y", y))
    ]
    paired, diverged = {}, 0
    if pairs is not None:
        paired = {"paired_x": x.points[pairs[:, 0]], "paired_y": y.points[pairs[:, 1]]}
        sources.append(Rows(paired, [len(pairs)], plan.batch_size, seeds["pairs"]))
    if trial:
        history = train(
            learner, combined(*sources), plan.preliminary("trial", min(_TRIAL_STEPS, plan.steps)), seeds["trial"]
        )
        standings = Standings.of(learner, history, x, y, paired, rows=512)
        learner, diverged = (
            learner.narrowed(standings.finalists()[: 4 if design.start.juried else None]),
            standings.diverged,
        )
    history = train(learner, combined(*sources), plan, seeds["training"])
    by_loss = learner.forward.replicas > 1 and not design.start.juried
    standings = Standings.of(learner, history, x, y, paired, rows=2000 if by_loss else 512)
    return FittedMaps(standings, history, diverged + standings.diverged, untrained)
