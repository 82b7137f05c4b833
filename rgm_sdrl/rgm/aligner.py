"""Maps both ways between two unpaired clouds."""

import copy
import warnings
from typing import Any, Self

import numpy as np
import torch
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.errors import AmbiguousAlignmentWarning, check_choice, check_count
from rgm_sdrl.estimators.base import Estimator, Seeds, apply_network, at_snapshots
from rgm_sdrl.measures.names import as_costs, as_discrepancy
from rgm_sdrl.networks import MLP, as_network
from rgm_sdrl.networks.base import Network, seeded
from rgm_sdrl.rgm import warm_start
from rgm_sdrl.rgm.clouds import Cloud, check_pairs, encoded_cloud, fit_cloud
from rgm_sdrl.rgm.learners import RGMLearner
from rgm_sdrl.rgm.objective import Objective, multipliers
from rgm_sdrl.rgm.restarts import Standings, score_maps
from rgm_sdrl.training.batches import Rows, combined
from rgm_sdrl.training.loop import train
from rgm_sdrl.training.optimizers import Adam, as_optimizer
from rgm_sdrl.training.trainer import Plan, Trainer, as_trainer

EVALUATION_ROWS = 20_000
# After this many steps, warm-started restarts that repeat a better one, or trail far behind, are dropped.
_TRIAL_STEPS = 25
# The default steps and learning rate for each `init`: a warm start leaves little to learn.
_TRAINING = {"gw": (200, 5e-3), "random": (600, 3e-3)}


class RGMAligner(Estimator):
    """Learns F: X -> Y and B: Y -> X from unpaired clouds of any sizes and widths.

    It minimizes `cost + lam_joint * joint + lam_x * marginal_x + lam_y * marginal_y`, where `cost` is the
    mean of (c_X(x, B y) - c_Y(F x, y))^2, and the other terms are discrepancies between {(x, F x)} and
    {(B y, y)} and between their marginals (Hur, Guo and Liang, arXiv:2109.14090). Each weight defaults to `lam`.

    `n_init` restarts train side by side, each from a Gromov-Wasserstein plan (`init="gw"`) or from random
    weights, and the one with the lowest Lagrangian is kept. `scale` centres and scales each cloud.

    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.exponential(size=(60, 1)), rng.exponential(size=(80, 1)) * [1, 2, 3]
    >>> aligner = RGMAligner(n_init=1, trainer=Trainer(steps=20), random_state=0).fit(X, Y)
    >>> aligner.transform(X).shape, aligner.inverse_transform(Y).shape
    ((60, 3), (80, 1))
    """

    forward_: Network
    backward_: Network

    def __init__(
        self,
        lam: float = 3.0,
        *,
        lam_joint: float | None = None,
        lam_x: float | None = None,
        lam_y: float | None = None,
        cost: Any = "rbf",
        cost_y: Any = None,
        discrepancy: Any = "mmd",
        network: Any = None,
        network_back: Any = None,
        optimizer: Any = "adam",
        n_init: int = 8,
        init: str = "gw",
        scale: bool = True,
        trainer: Trainer | None = None,
        random_state: Any = None,
    ) -> None:
        self.lam, self.lam_joint, self.lam_x, self.lam_y = lam, lam_joint, lam_x, lam_y
        self.cost, self.cost_y, self.discrepancy = cost, cost_y, discrepancy
        self.network, self.network_back, self.optimizer = network, network_back, optimizer
        self.n_init, self.init, self.scale = n_init, init, scale
        self.trainer, self.random_state = trainer, random_state

    def fit(self, X: Any, Y: Any, pairs: Any = None, weights_x: Any = None, weights_y: Any = None) -> Self:
        """`pairs` lists any known (row of X, row of Y), counted from 0."""
        self._fit(X, Y, pairs, weights_x, weights_y, warn=True)
        return self

    def _fit(self, X: Any, Y: Any, pairs: Any, weights_x: Any, weights_y: Any, warn: bool) -> None:
        trainer, seeds = as_trainer(self.trainer), Seeds(self.random_state)
        check_choice("init", self.init, _TRAINING)
        steps, rate = _TRAINING[self.init]
        (encoding_x, x), (encoding_y, y) = (
            fit_cloud(X, "X", self.scale, weights_x),
            fit_cloud(Y, "Y", self.scale, weights_y),
        )
        pairs = check_pairs(pairs, len(x), len(y))
        plan, device = trainer.planned(max(len(x), len(y)), steps, batch_size=128), trainer.torch_device()
        learner = self._learner(x, y, rate, device, seeds())
        if self.init == "gw":
            self._warm_start(learner, x, y, pairs, plan, seeds())

        x, y = Cloud(x.points.to(device), x.weights), Cloud(y.points.to(device), y.weights)
        sources = [
            Rows({name: c.points}, [len(c)], plan.batch_size, seeds(), c.weights) for name, c in (("x", x), ("y", y))
        ]
        paired = {}
        if pairs is not None:
            paired = {"paired_x": x.points[pairs[:, 0]], "paired_y": y.points[pairs[:, 1]]}
            sources.append(Rows(paired, [len(pairs)], plan.batch_size, seeds()))
        diverged = 0
        if self.init == "gw" and self.n_init > 1:
            trial = train(learner, combined(*sources), plan.preliminary(min(_TRIAL_STEPS, plan.steps)), seeds())
            standings = Standings.of(learner, trial, x, y, paired, rows=512)
            learner, diverged = learner.narrowed(standings.finalists()), standings.diverged
        history = train(learner, combined(*sources), plan, seeds())
        standings = Standings.of(learner, history, x, y, paired, rows=2000 if learner.forward.replicas > 1 else 512)

        def with_current_maps(aligner: Self) -> Self:
            aligner.forward_ = learner.forward.replica(standings.best)
            aligner.backward_ = learner.backward.replica(standings.best)
            return aligner

        self.encoding_x_, self.encoding_y_, self.objective_ = encoding_x, encoding_y, learner.objective
        self.history_, self.n_steps_ = history.frame(standings.best), history.step
        self.restart_scores_, self.n_diverged_ = standings.scores.numpy(), diverged + standings.diverged
        rival = standings.rival_score() if warn else None
        self.ambiguous_ = rival is not None
        self._describe_input(encoding_x)
        self.snapshots_: dict[int, Self] = {}
        self.snapshots_ = at_snapshots(learner, history, lambda: with_current_maps(copy.copy(self)))
        with_current_maps(self)
        if rival is not None:
            message = (
                f"a clearly different alignment scores nearly as well ({rival:.3g} against "
                f"{self.restart_scores_.min():.3g}), so this one may be mirrored or permuted; give a few known pairs"
            )
            warnings.warn(message, AmbiguousAlignmentWarning, stacklevel=3)

    def _learner(self, x: Cloud, y: Cloud, rate: float, device: torch.device, seed: int) -> RGMLearner:
        weights, restarts = multipliers(self), check_count("n_init", self.n_init)
        cost_x, cost_y = as_costs(self.cost, self.cost_y)
        a, b = x.typical_points(), y.typical_points()
        objective = Objective(cost_x.fit(a), cost_y.fit(b), as_discrepancy(self.discrepancy).fit(a, b), weights)
        spec = as_network("network", self.network, MLP())
        spec_back = as_network("network_back", self.network_back, spec)
        with seeded(seed):
            forward = spec.build(a.shape[1:], b.shape[1:], restarts).to(device)
            backward = spec_back.build(b.shape[1:], a.shape[1:], restarts).to(device)
        return RGMLearner(forward, backward, objective, as_optimizer("optimizer", self.optimizer, rate, "cosine"))

    def _warm_start(
        self, learner: RGMLearner, x: Cloud, y: Cloud, pairs: np.ndarray | None, plan: Plan, seed: int
    ) -> None:
        targets = warm_start.landmark_targets(x, y, pairs, learner.objective, self.n_init, seed)
        targets = {name: tensor.to(plan.trainer.torch_device()) for name, tensor in targets.items()}
        regression = warm_start.LandmarkLearner(learner.forward, learner.backward, Adam(1e-2))
        train(regression, lambda _: targets, plan.preliminary(warm_start.STEPS), seed)

    def _forward(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return apply_network(self.forward_, self.encoding_x_.encode(X, "X", type(self).__name__, float))

    def transform(self, X: Any) -> Any:
        """F(X), in the units and under the column names of Y."""
        mapped = self._forward(X)
        return self.encoding_y_.decode(mapped, X)

    def inverse_transform(self, Y: Any) -> Any:
        """B(Y), in the units and under the column names of X."""
        check_is_fitted(self)
        mapped = apply_network(self.backward_, self.encoding_y_.encode(Y, "Y", type(self).__name__, float))
        return self.encoding_x_.decode(mapped, Y)

    def match(self, X: Any, Y: Any) -> np.ndarray:
        """For each row of X, the number of the row of Y that lies nearest to its image."""
        mapped = self._forward(X)
        candidates = NearestNeighbors(n_neighbors=1).fit(self.encoding_y_.encode(Y, "Y", dtype=float))
        return candidates.kneighbors(mapped, return_distance=False)[:, 0]

    def evaluate(
        self, X: Any, Y: Any, weights_x: Any = None, weights_y: Any = None, max_rows: int = EVALUATION_ROWS
    ) -> dict[str, float]:
        """The four terms and the Lagrangian, over all pairs of at most `max_rows` rows from each cloud.

        Sinkhorn and Wasserstein use at most 2,000 rows.
        """
        check_is_fitted(self)
        limit = min(check_count("max_rows", max_rows, 2), self.objective_.discrepancy.max_rows)
        x = encoded_cloud(self.encoding_x_, X, "X", weights_x).at_most(limit, seed=1)
        y = encoded_cloud(self.encoding_y_, Y, "Y", weights_y).at_most(limit, seed=2)
        terms = score_maps(self.objective_, self.forward_, self.backward_, x, y)
        return {name: value.item() for name, value in terms.items()}
