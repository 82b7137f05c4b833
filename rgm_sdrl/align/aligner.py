"""Maps both ways between two unpaired clouds."""

import copy
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, asdict, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.align import matching
from rgm_sdrl.align.balancing import balanced
from rgm_sdrl.align.confidence import Embedded, carried_labels
from rgm_sdrl.align.diagnosis import Diagnosis
from rgm_sdrl.align.initializers import has_own_loss, start_of
from rgm_sdrl.align.judges import Decision, Judge, Search, judge_for
from rgm_sdrl.align.labels import labels_of
from rgm_sdrl.align.refinement import refined
from rgm_sdrl.align.setting import FitInputs, Setting
from rgm_sdrl.align.view_choice import AUTO, named_views, other_views, under_best_view
from rgm_sdrl.align.views import View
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
from rgm_sdrl.measures.names import CostLike, DiscrepancyLike
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.networks.base import Network
from rgm_sdrl.rgm import MapPair, Start, Term
from rgm_sdrl.rgm.clouds import encoded_cloud
from rgm_sdrl.rgm.objective import EVALUATION_ROWS, Objective
from rgm_sdrl.rgm.start import Proposed
from rgm_sdrl.rgm.training import Record, Setup, TrainedMaps, train_maps
from rgm_sdrl.rows import Inputs
from rgm_sdrl.training.context import fits, one_thread
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer
from rgm_sdrl.validation.choices import Choice, Choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BATCH_SIZE = 128


@dataclass(repr=False, eq=False)
class RGMAligner(TwoSidedEstimator):
    """Learns maps F: X -> Y and B: Y -> X from two unpaired clouds of any sizes and widths.

    By default it selects a rotation, and trains residual maps from it. If you set any part of the loss or the
    networks, or `init="gw"` or `"random"`, it trains restarts on (3.5) of Hur, Guo and Liang (arXiv:2109.14090):

        mean (c_X(x, B y) - c_Y(F x, y))^2
            + lam_joint D({(x, F x)}, {(B y, y)}) + lam_x D({x}, {B y}) + lam_y D({F x}, {y})

    Parameters:
        lam: The weight of each of the three penalties, where D is the discrepancy.
        lam_joint: The weight of the joint penalty alone.
        lam_x: The weight of the penalty on the marginal in X alone.
        lam_y: The weight of the penalty on the marginal in Y alone.
        cost: c_X, the cost between two points of X: a `Cost`, or a name such as "rbf" or "distance".
        cost_y: c_Y, the cost between two points of Y, if it differs.
        discrepancy: D: "mmd", "energy", "sinkhorn", "wasserstein" or a `Discrepancy`.
        network: F: a spec, a name, or your own `factory(inputs, outputs)`. None is an MLP of 64 and 64 units.
        network_back: The network of B, if it differs from that of F.
        optimizer: "adam", "adamw", "sgd" or a spec.
        n_init: The breadth of the search for rotations, and the number of any restarts, which train side by side.
        init: "consensus" starts from rotations, "gw" from Gromov-Wasserstein couplings, and "random" from neither.
            "auto" takes the first, or "gw" under your own network, cost or terms. Or your own `Start`.
        scale: Whether each cloud is centred and scaled as a whole.
        trainer: The length, batch size and device.
        random_state: The seed.
        terms: Further terms of the loss.
        lam_cycle: The weight of a round trip, which is our addition.
        preprocess: "none", "rows" (each to length 1, for embeddings and cells' components), "counts" or "geodesic"
            (for curved clouds); or one of these for each side. "auto" chooses among all but "counts".
        unbalanced: Whether rows may go without a counterpart.

    Attributes:
        diagnosis_ (str): "clear", "ambiguous" or "poor", with a `reason` and its `evidence`. Read it first.
        ambiguous_ (bool): Whether a warning was given: the diagnosis is not "clear".
        preprocess_ (str): What was done to the rows; a pair if the sides differ.
        origin_ (str): Which maps were kept: a start as it was, a refined one, or a trained restart.
        choices_ (Choices): What was tried, what won, and by how much.
        forward_ (Network): F, between the scaled clouds.
        backward_ (Network): B, between the scaled clouds.
        restart_scores_ (ndarray): The loss of each restart that was trained to the end, or of the refinement.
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
    preprocess: str | Sequence[str] = AUTO
    unbalanced: bool = False

    saved_attributes = (
        *("views_", "encoding_x_", "encoding_y_", "forward_", "backward_", "objective_"),
        *("origin_", "findings_", "ambiguous_", "history_", "n_steps_", "restart_scores_", "n_diverged_"),
        *("rivals_", "node_partners_", "choices_"),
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
        shared: Sequence[tuple[Any, Any]] | str | bool | None = None,
    ) -> Self:
        """Fit to two clouds: arrays, DataFrames, tensors, sparse matrices, AnnData or `Graph`s. Give what is known.

        Parameters:
            X: One cloud.
            Y: The other cloud.
            pairs: Known (row of X, row of Y), by name or from 0; or "names" for all rows that share one.
            weights_x: A weight for each row of X.
            weights_y: A weight for each row of Y.
            labels_x: A label or a missing value for each row of X, or a column of its `obs`. It needs `labels_y`.
            labels_y: A label or a missing value for each row of Y.
            shared: (column of X, column of Y) that measure the same thing; or "names" for all that share one.
                By default, columns that seem to be the same are used if the shapes allow it. False ignores them.
        """
        check_flag("unbalanced", self.unbalanced)
        if (labels_x is None) != (labels_y is None):
            raise UnusedOptionError("fit has no use for labels on one side alone; give them to transfer_labels")
        start = start_of(self)
        setup = Setup.of(self, start, start.loss_decides, _BATCH_SIZE)
        seeds = Seeds(self.random_state)
        pairs = list(pairs) if isinstance(pairs, Iterator) else pairs
        inputs = FitInputs(X, Y, pairs, weights_x, weights_y, labels_x, labels_y, shared)
        setting = Setting.of(self, inputs, named_views(self.preprocess, X, Y), seeds["landmarks"])

        # Unless the clouds are wide, the search is so light that threads would only wait for each other.
        with one_thread(self.network is None and not setting.problem.is_wide):
            judge, view_choice = self._judge(setting, setup, seeds)
            objective = Objective.of(self, judge.problem)
            maps, record = self._trained(judge, objective, setup, seeds)
            decision = judge.decide(maps).with_known_nodes(judge.setting)
        record.choices = {"preprocess": view_choice} | record.choices | judge.choices
        self._set_fitted(objective, record, decision.maps, judge.setting.encodings, judge.setting.views, decision)
        if self.ambiguous_:
            warnings.warn(decision.findings.reason, AmbiguousAlignmentWarning, stacklevel=3)
        return self

    def _judge(self, first: Setting, setup: Setup, seeds: Seeds) -> tuple[Judge, Choice]:
        """The judge of the best evidence at hand, with the clouds under their best view; and the choice of that."""
        settings = [first]
        if listed(self.preprocess) == [AUTO] and setup.start.suits_any_view and self.scale:
            others = other_views(first.inputs.X, first.inputs.Y, first.problem)
            settings += [Setting.of(self, first.inputs, views, seeds["landmarks"]) for views in others]
        kind = judge_for(first, setup.start)
        search = Search(setup, seeds["start"])
        judge, choice = under_best_view([kind(setting, search) for setting in settings])
        if self.unbalanced:
            problem = balanced(judge.problem, seeds["balancing"])
            judge = kind(replace(judge.setting, problem=problem), search)
        elif setup.start.suits_any_view and not first.has_graphs:
            judge = judge.for_the_groups_sizes()
        return judge, choice

    def _trained(self, judge: Judge, objective: Objective, setup: Setup, seeds: Seeds) -> tuple[MapPair, Record]:
        """The maps to keep, and the record of their training."""
        proposals = judge.proposals
        if proposals and all(maps.are_affine for maps in proposals) and not has_own_loss(self):
            start = judge.select(proposals)
            refinement = refined(start, judge.problem, setup, seeds)
            return judge.better_of(refinement), refinement.record
        problem = judge.problem
        rows = max(len(problem.x), len(problem.y))
        restarts = train_maps(problem, objective, replace(setup, start=Proposed(proposals)), seeds, rows)
        maps = judge.select([*restarts.trained.values(), *restarts.proposed])
        return maps, restarts.record(maps)

    def keep(self, candidates: TrainedMaps, kept: MapPair, encoding_x: Encoding, encoding_y: Encoding) -> Self:
        """Set the fitted attributes, without a diagnosis, from a training between clouds that were encoded so."""
        objective = candidates.ranking.learner.objective
        return self._set_fitted(objective, candidates.record(kept), kept, (encoding_x, encoding_y), (View(), View()))

    def _set_fitted(
        self,
        objective: Objective,
        record: Record,
        maps: MapPair,
        encodings: Sequence[Encoding],
        views: Sequence[View],
        decision: Decision | None = None,
    ) -> Self:
        self.views_ = list(views)
        self.encoding_x_, self.encoding_y_ = encodings
        self.objective_ = objective
        self.findings_ = None if decision is None else asdict(decision.findings)
        self.rivals_ = [] if decision is None else decision.rivals
        self.node_partners_ = None if decision is None else decision.node_partners
        self.ambiguous_ = decision is not None and decision.findings.verdict != "clear"
        self.history_ = record.history
        self.n_steps_ = record.steps
        self.restart_scores_ = record.losses
        self.n_diverged_ = record.diverged
        self.choices_ = Choices(record.choices)
        self._set_maps(maps)
        self.snapshots_: dict[int, Self] = {}  # which is what the copies get
        self.snapshots_ = {step: copy.copy(self)._set_maps(each) for step, each in record.snapshots.items()}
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

    @property
    def preprocess_(self) -> str | tuple[str, str]:
        check_is_fitted(self)
        of_x, of_y = (view.name for view in self.views_)
        return of_x if of_x == of_y else (of_x, of_y)

    def input_encoding(self, inverse: bool = False) -> Encoding:
        return self.views_[inverse].encoding or super().input_encoding(inverse)

    def _view(self, side: str) -> View:
        check_is_fitted(self)
        check_choice("side", side, ("X", "Y"))
        return self.views_["XY".index(side)]

    def prepared(self, data: Data, side: str) -> Data:
        """Rows of "X" or "Y" in the units in which the maps answer: their own, but after "rows" or "counts"."""
        return self._view(side).in_answers(data, side)

    def _scaled(self, data: Data, side: str) -> Inputs:
        points = self._view(side).transform(data, side)
        encoding = self.encoding_x_ if side == "X" else self.encoding_y_
        return encoding.inputs(points, side, type(self).__name__, float)

    def _apply(self, network: Network, rows: Inputs) -> np.ndarray:
        return apply_network(network, rows, None if network.light else as_trainer(self.trainer).torch_device())

    def _images(self, rows: Inputs, side: str) -> np.ndarray:
        """Under F or B, in scaled units. A node that has a known partner, or one by its edges, goes to it."""
        images = self._apply(self.forward_ if side == "X" else self.backward_, rows)
        if self.node_partners_ is not None:
            nodes = np.flatnonzero(self.node_partners_ >= 0)
            partners = self.node_partners_[nodes]
            if side == "X":
                images[nodes] = self.encoding_y_.encode(self.views_[1].coordinates[partners], dtype=float)  # type: ignore[attr-defined]
            else:
                images[partners] = self.encoding_x_.encode(self.views_[0].coordinates[nodes], dtype=float)  # type: ignore[attr-defined]
        return images

    def transform(self, X: Data) -> Data:
        """F(X), in the units and under the column names of `prepared(Y, "Y")`."""
        images = self._images(self._scaled(X, "X"), "X")
        return self.views_[1].restored(self.encoding_y_.decode(images, X), X)

    def inverse_transform(self, Y: Data) -> Data:
        """B(Y), in the units and under the column names of `prepared(X, "X")`."""
        images = self._images(self._scaled(Y, "Y"), "Y")
        return self.views_[0].restored(self.encoding_x_.decode(images, Y), Y)

    def match(self, X: Data, Y: Data, one_to_one: bool = False) -> np.ndarray:
        """For each row of X, the number of the row of Y that lies nearest to its image.

        With `one_to_one`, no row of Y is taken twice, and if X has more rows, those left over get -1.
        Between two graphs, the known pairs are kept.
        """
        check_flag("one_to_one", one_to_one)
        x = self._scaled(X, "X")
        y = self._scaled(Y, "Y")
        settled = np.full(len(x), -1) if self.node_partners_ is None else self.node_partners_
        if not one_to_one:
            partners = settled.copy()
            if (settled < 0).any():
                partners[settled < 0] = matching.nearest_rows(self._images(x, "X")[settled < 0], y[:])
            return partners
        from_x, from_y = self.embed(X, Y)
        return matching.completed(settled, len(y), lambda i, j: matching.one_to_one(from_x[i], from_y[j]))

    def embed(self, X: Data, Y: Data) -> tuple[np.ndarray, np.ndarray]:
        """Both clouds in one space, as (x, F x) and (B y, y), after `preprocess` and scaling."""
        x = self._scaled(X, "X")[:]
        y = self._scaled(Y, "Y")[:]
        return np.hstack([x, self._images(x, "X")]), np.hstack([self._images(y, "Y"), y])

    def coupling(self, X: Data, Y: Data, balanced: bool = False) -> sparse.csr_array:
        """A soft matching: each row of X shares a mass of 1 among its 15 nearest rows of Y, in `embed`'s space.

        If `balanced`, it is the optimal transport plan there, in which all rows of Y get the same mass too.
        """
        check_flag("balanced", balanced)
        return (matching.transport_plan if balanced else matching.soft_matching)(*self.embed(X, Y))

    def support(self, X: Data, Y: Data) -> np.ndarray:
        """From 0 to 1: has each row of X a counterpart in Y? It is Y's density around the row, over X's own.

        So pass all of X, not one group of it. For fewer than 50 rows it is NaN.
        """
        return matching.support(*self.embed(X, Y))

    def transfer_labels(self, X: Data, Y: Data, labels_y: Data) -> pd.DataFrame:
        """For each row of X the `label` with most mass in its `coupling`, and a `confidence`.

        That is the label's mass, averaged with what rival alignments give it, and with its share of Y if the
        diagnosis doubts the match. Unless the diagnosis is "clear", it is at most 0.6.
        """
        from_x, from_y = self.embed(X, Y)
        codes, labels = pd.factorize(labels_of(labels_y, Y, len(from_y), "Y"))
        if not len(labels):
            raise InputError("labels_y holds no label; check it")
        x = from_x[:, : self.encoding_x_.shape[0]]
        y = from_y[:, self.encoding_x_.shape[0] :]
        alignments = [Embedded(1.0, from_x, from_y)]
        for rival in self.rivals_:
            images_x, images_y = self._apply(rival.forward, x), self._apply(rival.backward, y)
            alignments.append(Embedded(rival.weight, np.hstack([x, images_x]), np.hstack([images_y, y])))
        chosen, confidence = carried_labels(alignments, codes, self.findings_ or {})
        return pd.DataFrame({"label": labels[chosen], "confidence": confidence}, row_names(X))

    def plot(self, X: Data, Y: Data, labels_x: Data = None, labels_y: Data = None) -> "Figure":
        """Each cloud under the image of the other, coloured by whichever labels are given."""
        from rgm_sdrl.drawing.views import alignment_figure

        def legend(labels: Data, data: Data, rows: int, side: str) -> np.ndarray | None:
            if labels is None:
                return None
            return as_labels(labels_of(labels, data, rows, side)).replace("", "no label").to_numpy(str)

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
        x = encoded_cloud(
            self.encoding_x_, self.views_[0].transform(X, "X"), "X", in_order_of(X, weights_x, "weights_x", "X")
        )
        y = encoded_cloud(
            self.encoding_y_, self.views_[1].transform(Y, "Y"), "Y", in_order_of(Y, weights_y, "weights_y", "Y")
        )
        terms = self.objective_.on_clouds(self.forward_, self.backward_, x.at_most(limit, 1), y.at_most(limit, 2))
        return {name: value.item() for name, value in terms.items()}
