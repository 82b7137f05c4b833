"""Maps both ways between two unpaired clouds."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data, row_names
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.columns.preprocessing import KINDS, Preprocessing
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.errors import (
    AmbiguousAlignmentWarning,
    InputError,
    UnusedOptionWarning,
    check_choice,
    check_count,
    check_flag,
    listed,
)
from rgm_sdrl.estimators.base import Estimator, apply_network, at_snapshots
from rgm_sdrl.measures.names import CostLike, DiscrepancyLike
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.rgm.balancing import balanced, reweighted
from rgm_sdrl.rgm.candidates import Candidate
from rgm_sdrl.rgm.clouds import Problem, encoded_cloud, fit_cloud
from rgm_sdrl.rgm.diagnosis import Diagnosis, judged
from rgm_sdrl.rgm.fitting import Design, FittedMaps, fit_maps, objective_of
from rgm_sdrl.rgm.knowledge import by_labels, check_pairs, labels_of, shared_pairs
from rgm_sdrl.rgm.matching import soft_matching, support
from rgm_sdrl.rgm.objective import Objective
from rgm_sdrl.rgm.restarts import score_maps
from rgm_sdrl.rgm.starts import Start
from rgm_sdrl.rgm.terms import Term
from rgm_sdrl.rows import Inputs
from rgm_sdrl.training.context import fits, one_thread
from rgm_sdrl.training.history import History
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

EVALUATION_ROWS = 20_000


@dataclass(repr=False, eq=False)
class RGMAligner(Estimator):
    """Learns maps F: X -> Y and B: Y -> X from two unpaired clouds of any sizes and widths.

    It minimizes (3.5) of Hur, Guo and Liang (arXiv:2109.14090), where D is the discrepancy:

        mean (c_X(x, B y) - c_Y(F x, y))^2
            + lam_joint D({(x, F x)}, {(B y, y)}) + lam_x D({x}, {B y}) + lam_y D({F x}, {y})

    Parameters:
        lam: The weight of each of the three penalties.
        lam_joint: The joint penalty's own weight.
        lam_x: That of the marginal in X.
        lam_y: That of the marginal in Y.
        cost: c_X: a `Cost`, or a name such as "rbf" or "distance".
        cost_y: c_Y, if it differs.
        discrepancy: D: "mmd", "energy", "sinkhorn", "wasserstein" or a `Discrepancy`.
        network: F: a spec, a name, or your own `factory(inputs, outputs)`. None is an MLP of 64 and 64 units.
        network_back: B, if it differs.
        optimizer: "adam", "adamw", "sgd" or a spec.
        n_init: The number of restarts, which train side by side.
        init: "gw" starts from Gromov-Wasserstein couplings, "consensus" from orthogonal maps, and "random" from
            neither. "auto" takes the first two, or "gw" alone under your own network, cost or terms.
        scale: Whether each cloud is centred and scaled as a whole.
        trainer: The length, batch size and device.
        random_state: The seed.
        terms: Further terms of the loss.
        lam_cycle: The weight of a round trip, which is our addition.
        preprocess: "none", "rows" (each to length 1, for embeddings and cells' components) or "counts"; or one
            of these for each side.
        unbalanced: Whether rows may go without a counterpart.

    Attributes:
        diagnosis_ (str): "clear", "ambiguous" or "poor", with a `reason` and its `evidence`. Read it first.
        ambiguous_ (bool): Whether a warning was given: the diagnosis is not "clear", and several starts were tried.
        origin_ (str): Which candidate was kept: a trained one, or a start as it was.
        forward_ (Network): F, between the scaled clouds.
        backward_ (Network): B.
        restart_scores_ (ndarray): The loss of each restart that was trained to the end.
        history_ (DataFrame): The terms, step by step.
        columns_ (DataFrame): How each column was read.

    Examples:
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
    init: Start | str = "auto"
    scale: bool = True
    trainer: Trainer | None = None
    random_state: RandomState = None
    terms: Sequence[Term] = ()
    lam_cycle: float = 0.0
    preprocess: str | Sequence[str] = "none"
    unbalanced: bool = False

    @fits
    def fit(
        self,
        X: Data,
        Y: Data,
        pairs: Data = None,
        weights_x: Data = None,
        weights_y: Data = None,
        *,
        labels_x: Data = None,
        labels_y: Data = None,
        shared: Sequence[tuple[Any, Any]] | str | None = None,
    ) -> Self:
        """Fit to two clouds: arrays, DataFrames, tensors, sparse matrices or AnnData. Give whatever is known.

        Parameters:
            X: One cloud.
            Y: The other.
            pairs: Known (row of X, row of Y), by name or from 0; or "names" for all rows that share one.
            weights_x: A weight for each row of X.
            weights_y: One for each row of Y.
            labels_x: A label or a gap for each row of X, or a column of its `obs`. It needs `labels_y`.
            labels_y: The same for Y.
            shared: (column of X, column of Y) that measure the same thing; or "names" for all that share one.
        """
        design, trainer, kinds = Design.of(self), as_trainer(self.trainer), self._kinds()
        check_flag("unbalanced", self.unbalanced)
        weights_x = in_order_of(X, weights_x, "weights_x")
        weights_y = in_order_of(Y, weights_y, "weights_y", "Y")
        sides = zip((X, Y), kinds, "XY")
        self.preprocessing_ = [
            None if kind == "none" else Preprocessing.fit(data, kind, name) for data, kind, name in sides
        ]
        encoding_x, x = fit_cloud(self.prepared(X, "X"), "X", self.scale, weights_x)
        encoding_y, y = fit_cloud(self.prepared(Y, "Y"), "Y", self.scale, weights_y)
        known = [check_pairs(pairs, X, Y, len(x), len(y))]
        if listed(shared):
            known.append(shared_pairs(shared, X, Y, kinds))
        if (labels_x is None) != (labels_y is None):
            message = "fit ignores labels on one side alone; give them to transfer_labels"
            warnings.warn(message, UnusedOptionWarning, stacklevel=3)
        elif labels_x is not None:
            typical, factors = by_labels(
                x, y, labels_of(labels_x, X, len(x), "labels_x"), labels_of(labels_y, Y, len(y), "labels_y")
            )
            known, x, y = [*known, typical], reweighted(x, factors[0]), reweighted(y, factors[1])
        found = [part for part in known if part is not None]
        problem = Problem(x, y, np.concatenate(found) if found else None)
        plan = trainer.planned(max(len(x), len(y)), design.start.steps, batch_size=128)
        with one_thread(self.network is None and max(x.points.shape[1], y.points.shape[1]) <= 64):
            if self.unbalanced:
                problem = balanced(problem, Seeds(self.random_state)["balancing"])
            fitted = fit_maps(problem, objective_of(self, problem, self.discrepancy), design, plan, self.random_state)
            best, findings = judged(fitted, problem, design.start.juried, self.unbalanced)
        self.adopt(fitted, encoding_x, encoding_y, best)
        searched = design.start.informed or design.restarts > 1  # the paper's set-ups want any one map
        self.findings_, self.ambiguous_ = findings, searched and findings["verdict"] != "clear"
        if self.preprocessing_[0]:
            self._describe_input(self.preprocessing_[0].encoding)
        if self.ambiguous_:
            warnings.warn(findings["reason"], AmbiguousAlignmentWarning, stacklevel=3)
        return self

    def _kinds(self) -> tuple[str, str]:
        if len(kinds := listed(self.preprocess)) not in (1, 2):
            raise InputError(f"preprocess must be one of {', '.join(KINDS)}, or a pair of them")
        for kind in kinds:
            check_choice("preprocess", kind, KINDS)
        return kinds[0], kinds[-1]

    def adopt(
        self, fitted: FittedMaps, encoding_x: Encoding, encoding_y: Encoding, best: Candidate | None = None
    ) -> Self:
        """Become `best`, or else the restart with the lowest loss, between clouds that were encoded so."""
        learner, history, best = fitted.standings.learner, fitted.history, best or fitted.trained()[0]
        replica = fitted.standings.best if best.replica is None else best.replica

        def current() -> "RGMAligner":
            self.forward_, self.backward_ = learner.forward.replica(replica), learner.backward.replica(replica)
            return copy.copy(self)

        self.record(learner.objective, history, replica, fitted.standings.scores.numpy(), encoding_x, encoding_y)
        self.snapshots_: dict[int, RGMAligner] = at_snapshots(learner, history, current)
        self.forward_, self.backward_, self.origin_, self.n_diverged_ = (
            best.forward,
            best.backward,
            best.origin,
            fitted.diverged,
        )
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

    @property
    def diagnosis_(self) -> Diagnosis:
        check_is_fitted(self, "findings_", msg="This %(name)s has no diagnosis; fit it, with version 0.2 or later.")
        return Diagnosis.of(self.findings_)

    def prepared(self, data: Data, side: str) -> Data:
        """Rows of "X" or "Y" after `preprocess`: the units in which the maps answer."""
        check_choice("side", side, ("X", "Y"))
        step = getattr(self, "preprocessing_", [None, None])["XY".index(side)]
        return data if step is None else step(data, side)

    def _scaled(self, data: Data, side: str) -> Inputs:
        check_is_fitted(self, "forward_")
        encoding = self.encoding_x_ if side == "X" else self.encoding_y_
        return encoding.inputs(self.prepared(data, side), side, type(self).__name__, float)

    def transform(self, X: Data) -> Data:
        """F(X), in the units and under the column names of Y, after its preprocessing."""
        rows = self._scaled(X, "X")
        return self.encoding_y_.decode(apply_network(self.forward_, rows), X)

    def inverse_transform(self, Y: Data) -> Data:
        """B(Y), in the units and under the column names of X, after its preprocessing."""
        rows = self._scaled(Y, "Y")
        return self.encoding_x_.decode(apply_network(self.backward_, rows), Y)

    def match(self, X: Data, Y: Data) -> np.ndarray:
        """For each row of X, the number of the row of Y that lies nearest to its image."""
        rows, candidates = self._scaled(X, "X"), NearestNeighbors(n_neighbors=1).fit(self._scaled(Y, "Y")[:])
        return candidates.kneighbors(apply_network(self.forward_, rows), return_distance=False)[:, 0]

    def embed(self, X: Data, Y: Data) -> tuple[np.ndarray, np.ndarray]:
        """Both clouds in one space, as (x, F x) and (B y, y) in scaled units."""
        x, y = self._scaled(X, "X")[:], self._scaled(Y, "Y")[:]
        return np.hstack([x, apply_network(self.forward_, x)]), np.hstack([apply_network(self.backward_, y), y])

    def coupling(self, X: Data, Y: Data) -> sparse.csr_array:
        """A soft matching: each row of X shares a mass of 1 among its 15 nearest rows of Y, in `embed`'s space."""
        return soft_matching(*self.embed(X, Y))

    def support(self, X: Data, Y: Data) -> np.ndarray:
        """From 0 to 1: has each row of X a counterpart in Y? It is Y's density around the row, over X's own.

        So pass all of X, not one group of it. For fewer than 50 rows it is NaN.
        """
        return support(*self.embed(X, Y))

    def transfer_labels(self, X: Data, Y: Data, labels_y: Data) -> pd.DataFrame:
        """For each row of X the `label` with most mass in its `coupling`, and that mass as its `confidence`."""
        x, y = self.embed(X, Y)
        codes, labels = pd.factorize(labels_of(labels_y, Y, len(y), "labels_y"))
        if not len(labels):
            raise InputError("labels_y holds no label; check it")
        known = np.flatnonzero(codes >= 0)
        votes = soft_matching(x, y[known]) @ sparse.csr_array((np.ones(len(known)), (range(len(known)), codes[known])))
        confidence = votes.max(axis=1).toarray().ravel().clip(0, 1)
        return pd.DataFrame({"label": labels[np.ravel(votes.argmax(axis=1))], "confidence": confidence}, row_names(X))

    def plot(self, X: Data, Y: Data, labels_x: Data = None, labels_y: Data = None) -> "Figure":
        """Each cloud under the image of the other, coloured by whichever labels are given."""
        from rgm_sdrl.drawing.views import alignment_figure

        (x, y), width = self.embed(X, Y), self.encoding_x_.shape[0]
        sides = (labels_x, X, len(x), "labels_x"), (labels_y, Y, len(y), "labels_y")
        labels = [None if side[0] is None else as_labels(labels_of(*side)) for side in sides]
        labels = [None if side is None else side.replace("", "no label").to_numpy(str) for side in labels]
        return alignment_figure(
            (x[:, :width], y[:, :width]),
            (y[:, width:], x[:, width:]),
            labels,
            self.diagnosis_ if hasattr(self, "findings_") else "",
        )

    def evaluate(
        self, X: Data, Y: Data, weights_x: Data = None, weights_y: Data = None, max_rows: int = EVALUATION_ROWS
    ) -> dict[str, float]:
        """The four terms and the Lagrangian, over all pairs of at most `max_rows` rows from each cloud.

        Sinkhorn and Wasserstein use at most 2,000 rows.
        """
        check_is_fitted(self)
        weights_x = in_order_of(X, weights_x, "weights_x")
        weights_y = in_order_of(Y, weights_y, "weights_y", "Y")
        limit = min(check_count("max_rows", max_rows, 2), self.objective_.discrepancy.max_rows)
        x = encoded_cloud(self.encoding_x_, self.prepared(X, "X"), "X", weights_x).at_most(limit, seed=1)
        y = encoded_cloud(self.encoding_y_, self.prepared(Y, "Y"), "Y", weights_y).at_most(limit, seed=2)
        terms = score_maps(self.objective_, self.forward_, self.backward_, x, y)
        return {name: value.item() for name, value in terms.items()}
