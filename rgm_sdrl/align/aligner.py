"""Maps both ways between two unpaired clouds."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.align import matching, supervision
from rgm_sdrl.align.balancing import balanced
from rgm_sdrl.align.diagnosis import Diagnosis, diagnose
from rgm_sdrl.align.initializers import GromovStart, start_of
from rgm_sdrl.align.scoring import Scorer
from rgm_sdrl.align.selection import select
from rgm_sdrl.align.views import View, views_named
from rgm_sdrl.columns.arrays import Data, row_names
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.kinds import as_labels
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.errors import (
    AmbiguousAlignmentWarning,
    InputError,
    UnusedOptionError,
    check_choice,
    check_count,
    check_flag,
    listed,
)
from rgm_sdrl.estimators.base import TwoSidedEstimator, apply_network
from rgm_sdrl.measures.names import CostLike, DiscrepancyLike, as_costs
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm import MapPair, Problem, Start, Term
from rgm_sdrl.rgm.clouds import encoded_cloud, fit_cloud
from rgm_sdrl.rgm.objective import EVALUATION_ROWS, Objective
from rgm_sdrl.rgm.training import Setup, TrainedMaps, train_maps
from rgm_sdrl.rows import Inputs
from rgm_sdrl.training.context import fits, one_thread
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BATCH_SIZE = 128
# Up to this many columns, the search is so light that threads would only wait for each other.
_ONE_THREAD_COLUMNS = 64


@dataclass(repr=False, eq=False)
class RGMAligner(TwoSidedEstimator):
    """Learns maps F: X -> Y and B: Y -> X from two unpaired clouds of any sizes and widths.

    It minimizes (3.5) of Hur, Guo and Liang (arXiv:2109.14090), where D is the discrepancy:

        mean (c_X(x, B y) - c_Y(F x, y))^2
            + lam_joint D({(x, F x)}, {(B y, y)}) + lam_x D({x}, {B y}) + lam_y D({F x}, {y})

    Parameters:
        lam: The weight of each of the three penalties.
        lam_joint: The weight of the joint penalty alone.
        lam_x: The weight of the penalty on the marginal in X alone.
        lam_y: The weight of the penalty on the marginal in Y alone.
        cost: c_X, the cost between two points of X: a `Cost`, or a name such as "rbf" or "distance".
        cost_y: c_Y, the cost between two points of Y, if it differs.
        discrepancy: D: "mmd", "energy", "sinkhorn", "wasserstein" or a `Discrepancy`.
        network: F: a spec, a name, or your own `factory(inputs, outputs)`. None is an MLP of 64 and 64 units.
        network_back: The network of B, if it differs from that of F.
        optimizer: "adam", "adamw", "sgd" or a spec.
        n_init: The number of restarts, which train side by side.
        init: "gw" starts from Gromov-Wasserstein couplings, "consensus" from orthogonal maps, and "random" from
            neither. "auto" takes the first two, or "gw" alone under your own network, cost or terms.
            Or your own `Start`.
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
        backward_ (Network): B, between the scaled clouds.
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

    saved_attributes = (
        *("views_", "encoding_x_", "encoding_y_", "forward_", "backward_", "objective_"),
        *("origin_", "findings_", "ambiguous_", "history_", "n_steps_", "restart_scores_", "n_diverged_"),
    )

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
            Y: The other cloud.
            pairs: Known (row of X, row of Y), by name or from 0; or "names" for all rows that share one.
            weights_x: A weight for each row of X.
            weights_y: A weight for each row of Y.
            labels_x: A label or a missing value for each row of X, or a column of its `obs`. It needs `labels_y`.
            labels_y: A label or a missing value for each row of Y.
            shared: (column of X, column of Y) that measure the same thing; or "names" for all that share one.
        """
        check_flag("unbalanced", self.unbalanced)
        if (labels_x is None) != (labels_y is None):
            raise UnusedOptionError("fit has no use for labels on one side alone; give them to transfer_labels")
        start = start_of(self)
        # The paper's own starts are judged as the paper judges, by the loss.
        setup = Setup.of(self, start, loss_decides=type(start) in (Start, GromovStart), batch_size=_BATCH_SIZE)
        seeds = Seeds(self.random_state)

        view_x, view_y = views_named(self.preprocess)
        views = [view_x.fit(X, "X"), view_y.fit(Y, "Y")]
        weights_x = in_order_of(X, weights_x, "weights_x", "X")
        weights_y = in_order_of(Y, weights_y, "weights_y", "Y")
        encoding_x, x = fit_cloud(views[0].transform(X, "X"), "X", self.scale, weights_x)
        encoding_y, y = fit_cloud(views[1].transform(Y, "Y"), "Y", self.scale, weights_y)

        known = [supervision.listed_pairs(pairs, X, Y, len(x), len(y))]
        if listed(shared):
            known.append(supervision.shared_pairs(shared, X, Y, views))
        if labels_x is not None:
            labels = supervision.labels_of(labels_x, X, len(x), "X"), supervision.labels_of(labels_y, Y, len(y), "Y")
            from_labels = supervision.by_labels(x, y, *labels)
            known.append(from_labels.pairs)
            x = x.reweighted(from_labels.factors_x)
            y = y.reweighted(from_labels.factors_y)
        found = [part for part in known if part is not None]
        all_pairs = np.concatenate(found) if found else None
        problem = Problem(x, y, as_costs(self.cost, self.cost_y), all_pairs, seed=seeds["landmarks"])

        with one_thread(self.network is None and max(x.width, y.width) <= _ONE_THREAD_COLUMNS):
            candidates, kept, findings = self._align(problem, setup, seeds)
        # One restart from random weights, as in the paper's set-ups, asks for any one map.
        has_searched = type(start) is not Start or setup.restarts > 1
        ambiguous = has_searched and findings["verdict"] != "clear"
        self.keep(candidates, kept, encoding_x, encoding_y, views, findings, ambiguous)
        if ambiguous:
            warnings.warn(findings["reason"], AmbiguousAlignmentWarning, stacklevel=3)
        return self

    def _align(self, problem: Problem, setup: Setup, seeds: Seeds) -> tuple[TrainedMaps, MapPair, dict[str, Any]]:
        """Train the candidates, select one, and diagnose it."""
        if self.unbalanced:
            problem = balanced(problem, seeds["balancing"])
        rows = max(len(problem.x), len(problem.y))
        candidates = train_maps(problem, Objective.of(self, problem), setup, seeds, rows)
        scorer = Scorer(problem)
        # The score matches every row, and so favours maps that move whatever surplus the weights have left.
        has_surplus = self.unbalanced and problem.pairs is not None and not problem.is_wide
        selection = select(candidates, scorer, by_loss=setup.loss_decides or has_surplus)
        return candidates, selection.kept.maps, diagnose(selection, scorer, self.unbalanced)

    def keep(
        self,
        candidates: TrainedMaps,
        kept: MapPair,
        encoding_x: Encoding,
        encoding_y: Encoding,
        views: Sequence[View] = (View(), View()),
        findings: dict[str, Any] | None = None,
        ambiguous: bool = False,
    ) -> Self:
        """Set the fitted attributes from a training between clouds that were encoded so."""
        restart = candidates.restart_of(kept)
        self.views_ = list(views)
        self.encoding_x_ = encoding_x
        self.encoding_y_ = encoding_y
        self.objective_ = candidates.ranking.learner.objective
        self.findings_ = findings
        self.ambiguous_ = ambiguous
        self.history_ = candidates.history.frame(restart)
        self.n_steps_ = candidates.history.step
        self.restart_scores_ = candidates.ranking.losses.numpy()
        self.n_diverged_ = candidates.diverged
        self._set_maps(kept)
        self.snapshots_: dict[int, Self] = {}  # which is what the copies get
        snapshots = candidates.snapshots(restart)
        self.snapshots_ = {step: copy.copy(self)._set_maps(maps) for step, maps in snapshots.items()}
        return self

    def _set_maps(self, maps: MapPair) -> Self:
        assert isinstance(maps.forward, Network) and isinstance(maps.backward, Network)
        self.forward_ = maps.forward
        self.backward_ = maps.backward
        self.origin_ = maps.origin
        return self

    @property
    def diagnosis_(self) -> Diagnosis:
        check_is_fitted(self)
        if self.findings_ is None:
            raise AttributeError("this aligner has no diagnosis; fit it to get one")
        return Diagnosis.of(self.findings_)

    def input_encoding(self, inverse: bool = False) -> Encoding:
        return self.views_[inverse].encoding or super().input_encoding(inverse)

    def prepared(self, data: Data, side: str) -> Data:
        """Rows of "X" or "Y" after `preprocess`: the units in which the maps answer."""
        check_is_fitted(self)
        check_choice("side", side, ("X", "Y"))
        return self.views_["XY".index(side)].transform(data, side)

    def _scaled(self, data: Data, side: str) -> Inputs:
        points = self.prepared(data, side)
        encoding = self.encoding_x_ if side == "X" else self.encoding_y_
        return encoding.inputs(points, side, type(self).__name__, float)

    def _apply(self, network: Network, rows: Inputs) -> np.ndarray:
        return apply_network(network, rows, None if network.light else as_trainer(self.trainer).torch_device())

    def transform(self, X: Data) -> Data:
        """F(X), in the units and under the column names of Y, after its preprocessing."""
        x = self._scaled(X, "X")
        return self.encoding_y_.decode(self._apply(self.forward_, x), X)

    def inverse_transform(self, Y: Data) -> Data:
        """B(Y), in the units and under the column names of X, after its preprocessing."""
        y = self._scaled(Y, "Y")
        return self.encoding_x_.decode(self._apply(self.backward_, y), Y)

    def match(self, X: Data, Y: Data) -> np.ndarray:
        """For each row of X, the number of the row of Y that lies nearest to its image."""
        x = self._scaled(X, "X")
        return matching.nearest_rows(self._apply(self.forward_, x), self._scaled(Y, "Y")[:])

    def embed(self, X: Data, Y: Data) -> tuple[np.ndarray, np.ndarray]:
        """Both clouds in one space, as (x, F x) and (B y, y) in scaled units."""
        x = self._scaled(X, "X")[:]
        y = self._scaled(Y, "Y")[:]
        return np.hstack([x, self._apply(self.forward_, x)]), np.hstack([self._apply(self.backward_, y), y])

    def coupling(self, X: Data, Y: Data) -> sparse.csr_array:
        """A soft matching: each row of X shares a mass of 1 among its 15 nearest rows of Y, in `embed`'s space."""
        return matching.soft_matching(*self.embed(X, Y))

    def support(self, X: Data, Y: Data) -> np.ndarray:
        """From 0 to 1: has each row of X a counterpart in Y? It is Y's density around the row, over X's own.

        So pass all of X, not one group of it. For fewer than 50 rows it is NaN.
        """
        return matching.support(*self.embed(X, Y))

    def transfer_labels(self, X: Data, Y: Data, labels_y: Data) -> pd.DataFrame:
        """For each row of X the `label` with most mass in its `coupling`, and that mass as its `confidence`."""
        x, y = self.embed(X, Y)
        codes, labels = pd.factorize(supervision.labels_of(labels_y, Y, len(y), "Y"))
        if not len(labels):
            raise InputError("labels_y holds no label; check it")
        labelled = np.flatnonzero(codes >= 0)
        indicators = sparse.csr_array((np.ones(len(labelled)), (range(len(labelled)), codes[labelled])))
        masses = matching.soft_matching(x, y[labelled]) @ indicators
        label = labels[np.ravel(masses.argmax(axis=1))]
        confidence = masses.max(axis=1).toarray().ravel().clip(0, 1)
        return pd.DataFrame({"label": label, "confidence": confidence}, row_names(X))

    def plot(self, X: Data, Y: Data, labels_x: Data = None, labels_y: Data = None) -> "Figure":
        """Each cloud under the image of the other, coloured by whichever labels are given."""
        from rgm_sdrl.drawing.views import alignment_figure

        def legend(labels: Data, data: Data, rows: int, side: str) -> np.ndarray | None:
            if labels is None:
                return None
            return as_labels(supervision.labels_of(labels, data, rows, side)).replace("", "no label").to_numpy(str)

        from_x, from_y = self.embed(X, Y)
        x, fx = np.hsplit(from_x, self.encoding_x_.shape)
        by, y = np.hsplit(from_y, self.encoding_x_.shape)
        labels = legend(labels_x, X, len(x), "X"), legend(labels_y, Y, len(y), "Y")
        return alignment_figure((x, by), (y, fx), labels, self.diagnosis_ if self.findings_ else "")

    def evaluate(
        self, X: Data, Y: Data, weights_x: Data = None, weights_y: Data = None, max_rows: int = EVALUATION_ROWS
    ) -> dict[str, float]:
        """The four terms and the Lagrangian, over all pairs of at most `max_rows` rows from each cloud.

        Any discrepancy but the MMD and the energy distance uses at most 2,000 rows.
        """
        check_is_fitted(self)
        limit = min(check_count("max_rows", max_rows, 2), self.objective_.discrepancy.max_rows)
        x = encoded_cloud(self.encoding_x_, self.prepared(X, "X"), "X", in_order_of(X, weights_x, "weights_x", "X"))
        y = encoded_cloud(self.encoding_y_, self.prepared(Y, "Y"), "Y", in_order_of(Y, weights_y, "weights_y", "Y"))
        terms = self.objective_.on_clouds(self.forward_, self.backward_, x.at_most(limit, 1), y.at_most(limit, 2))
        return {name: value.item() for name, value in terms.items()}
