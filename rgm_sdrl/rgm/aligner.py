"""Maps both ways between two unpaired clouds."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.errors import AmbiguousAlignmentWarning, check_count
from rgm_sdrl.estimators.base import Estimator, apply_network, at_snapshots
from rgm_sdrl.measures.names import CostLike, DiscrepancyLike
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.rgm.clouds import Problem, check_pairs, encoded_cloud, fit_cloud
from rgm_sdrl.rgm.fitting import Design, FittedMaps, fit_maps, objective_of
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.restarts import score_maps
from rgm_sdrl.rgm.starts import Start
from rgm_sdrl.rgm.terms import Term
from rgm_sdrl.training.history import History
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState
from rgm_sdrl.training.trainer import Trainer, as_trainer

EVALUATION_ROWS = 20_000


@dataclass(repr=False, eq=False)
class RGMAligner(Estimator):
    """Learns F: X -> Y and B: Y -> X from unpaired clouds of any sizes and widths.

    It minimizes `cost + lam_joint * joint + lam_x * marginal_x + lam_y * marginal_y`, where `cost` is the
    mean of (c_X(x, B y) - c_Y(F x, y))^2, and the other terms are discrepancies between {(x, F x)} and
    {(B y, y)} and between their marginals (Hur, Guo and Liang, arXiv:2109.14090). Each weight defaults to `lam`.
    `terms` adds terms of your own.

    `n_init` restarts train side by side, each from a Gromov-Wasserstein coupling (`init="gw"`) or from random
    weights, and the one with the lowest Lagrangian is kept. `scale` centres and scales each cloud.

    >>> rng = np.random.default_rng(0)
    >>> X, Y = rng.exponential(size=(60, 1)), rng.exponential(size=(80, 1)) * [1, 2, 3]
    >>> aligner = RGMAligner(n_init=1, trainer=Trainer(steps=20), random_state=0).fit(X, Y)
    >>> aligner.transform(X).shape, aligner.inverse_transform(Y).shape
    ((60, 3), (80, 1))
    """

    lam: float = 3.0
    _: KW_ONLY
    lam_joint: float | None = None
    lam_x: float | None = None
    lam_y: float | None = None
    cost: CostLike = "rbf"
    cost_y: CostLike | None = None
    discrepancy: DiscrepancyLike = "mmd"
    network: NetworkLike = None
    network_back: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    n_init: int = 8
    init: Start | str = "gw"
    scale: bool = True
    trainer: Trainer | None = None
    random_state: RandomState = None
    terms: Sequence[Term] = ()
    lam_cycle: float = 0.0

    def fit(self, X: Data, Y: Data, pairs: Data = None, weights_x: Data = None, weights_y: Data = None) -> Self:
        """`pairs` lists any known (row of X, row of Y), by name or counted from 0."""
        design = Design.of(self)
        encoding_x, x = fit_cloud(X, "X", self.scale, weights_x)
        encoding_y, y = fit_cloud(Y, "Y", self.scale, weights_y)
        problem = Problem(x, y, check_pairs(pairs, X, Y, len(x), len(y)))
        plan = as_trainer(self.trainer).planned(max(len(x), len(y)), design.start.steps, batch_size=128)
        fitted = fit_maps(problem, objective_of(self, problem, self.discrepancy), design, plan, self.random_state)
        rival = fitted.standings.rival_score()
        self.adopt(fitted, encoding_x, encoding_y, ambiguous=rival is not None)
        if rival is not None:
            message = (
                f"a clearly different alignment scores nearly as well ({rival:.3g} against "
                f"{self.restart_scores_.min():.3g}), so this one may be mirrored or permuted; give a few known pairs"
            )
            warnings.warn(message, AmbiguousAlignmentWarning, stacklevel=2)
        return self

    def adopt(self, fitted: FittedMaps, encoding_x: Encoding, encoding_y: Encoding, ambiguous: bool = False) -> Self:
        """Become the best restart of `fit_maps`, between clouds that were encoded so."""
        learner, best, history = fitted.standings.learner, fitted.standings.best, fitted.history

        def current() -> "RGMAligner":
            self.forward_, self.backward_ = learner.forward.replica(best), learner.backward.replica(best)
            return copy.copy(self)

        self.record(learner.objective, history, best, fitted.standings.scores.numpy(), encoding_x, encoding_y)
        self.ambiguous_, self.n_diverged_ = ambiguous, fitted.diverged
        self.snapshots_: dict[int, RGMAligner] = at_snapshots(learner, history, current)
        current()
        return self

    def record(
        self, objective: Objective, history: History, best: int, scores: np.ndarray, *encodings: Encoding
    ) -> None:
        """Take on all that a fit leaves, but for the two maps."""
        self.objective_, (self.encoding_x_, self.encoding_y_) = objective, encodings
        self.history_, self.n_steps_, self.restart_scores_ = history.frame(best), history.step, scores
        self.ambiguous_, self.n_diverged_ = False, 0
        self.snapshots_ = {}
        self._describe_input(self.encoding_x_)

    def _forward(self, X: Data) -> np.ndarray:
        check_is_fitted(self)
        return apply_network(self.forward_, self.encoding_x_.inputs(X, "X", type(self).__name__, float))

    def transform(self, X: Data) -> Any:
        """F(X), in the units and under the column names of Y."""
        mapped = self._forward(X)
        return self.encoding_y_.decode(mapped, X)

    def inverse_transform(self, Y: Data) -> Any:
        """B(Y), in the units and under the column names of X."""
        check_is_fitted(self)
        mapped = apply_network(self.backward_, self.encoding_y_.inputs(Y, "Y", type(self).__name__, float))
        return self.encoding_x_.decode(mapped, Y)

    def match(self, X: Data, Y: Data) -> np.ndarray:
        """For each row of X, the number of the row of Y that lies nearest to its image."""
        mapped = self._forward(X)
        candidates = NearestNeighbors(n_neighbors=1).fit(self.encoding_y_.encode(Y, "Y", dtype=float))
        return candidates.kneighbors(mapped, return_distance=False)[:, 0]

    def evaluate(
        self, X: Data, Y: Data, weights_x: Data = None, weights_y: Data = None, max_rows: int = EVALUATION_ROWS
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
