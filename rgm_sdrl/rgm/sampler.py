"""A sampler and an embedding for one cloud: RGM between a Gaussian and the data."""

import copy
import warnings
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data, Matrix, dense, numeric_array
from rgm_sdrl.columns.codecs import Number, Whole
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.intervals import fit_intervals, normal_scores
from rgm_sdrl.columns.scaling import Scaling
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_choice, check_count, listed
from rgm_sdrl.estimators.base import Estimator, at_snapshots
from rgm_sdrl.measures import KL
from rgm_sdrl.measures.names import CostLike, DiscrepancyLike, as_discrepancy
from rgm_sdrl.metrics.samples import SAMPLES
from rgm_sdrl.networks import Flow, NetworkLike, as_network
from rgm_sdrl.networks.flow import TriangularFlow
from rgm_sdrl.rgm import reporting
from rgm_sdrl.rgm.aligner import EVALUATION_ROWS, RGMAligner
from rgm_sdrl.rgm.clouds import Cloud, Problem, fit_cloud
from rgm_sdrl.rgm.fitting import Design, fit_maps, objective_of
from rgm_sdrl.rgm.flow_fitting import fit_flow, turn
from rgm_sdrl.rgm.flow_rows import FlowRows
from rgm_sdrl.rgm.starts import Start
from rgm_sdrl.rgm.terms import Term
from rgm_sdrl.rows import MAX_DENSE_VALUES, blocks, subsample
from rgm_sdrl.training.batches import as_table
from rgm_sdrl.training.context import fits
from rgm_sdrl.training.optimizers import Adam, AdamW, OptimizerLike, as_optimizer
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Gaussian points cost nothing, so even a small table is matched against this many.
_MIN_GAUSSIAN_ROWS = 20_000
_MAX_DEFAULT_COMPONENTS = 16
# A given number may lie this share of the training range beyond it.
_GIVEN_MARGIN = 0.1
_SCALINGS: dict[bool | str, Scaling] = {True: "columns", False: "none", "range": "range"}


def gaussian_cloud(rows: int, width: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows, width))


@dataclass(repr=False, eq=False)
class RGMSampler(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Learns a map F from N(0, I) to a table's rows, and B back: a sampler and an embedding.

    By default F is a triangular flow and B its exact inverse, which is our addition. RGM's penalties are then one:

        mean (c_X(B y, B y') - c_Y(y, y'))^2 + (lam_joint + lam_x + lam_y) KL(data || F's image of N(0, I))

    An `n_components` below the width, or another `network`, `discrepancy` or `scale`, gives the paper's two
    networks and `RGMAligner`'s loss, with the Gaussian as X. Samples carry no privacy guarantee.

    Parameters:
        n_components: The Gaussian's dimension. Under the flow, the number of coordinates that `transform` gives:
            at most 16 by default, or "all".
        lam: The weight of each of the three penalties.
        lam_joint: The joint penalty's own weight.
        lam_x: That of the Gaussian's marginal.
        lam_y: That of the data's marginal.
        cost: The cost in the Gaussian's space.
        cost_y: The cost among the rows, if it differs.
        discrepancy: None is "kl" for the flow, and otherwise "energy".
        network: F: "flow", a spec, or your own `factory(inputs, outputs)`.
        network_back: B, if it is a network of its own and differs.
        optimizer: For the flow, "adam" has a weight decay that suits the number of rows.
        n_init: The number of restarts of two networks.
        init: Where they start; see `RGMAligner`.
        scale: True standardizes each column, and "range" sends the extremes to -1 and 1, as suits pixels.
        trainer: The length, batch size and device. The flow finds its own length unless one is given.
        random_state: The seed, of `sample` too.
        terms: Further terms of the loss.
        lam_cycle: The weight of a round trip through two networks, which removes speckle from images.
        condition_on: The columns that `sample` can be given.

    Attributes:
        n_components_ (int): The width of `transform`.
        aligner_ (RGMAligner): The two maps, between the Gaussian and the encoded rows.
        history_ (DataFrame): The terms, step by step.
        n_steps_ (int): The number of steps taken.
        columns_ (DataFrame): How each column was read.

    Examples:
        >>> Y = np.random.default_rng(0).normal(size=(100, 3))
        >>> sampler = RGMSampler(n_components=2, trainer=Trainer(steps=20), random_state=0).fit(Y)
        >>> sampler.sample(5).shape, sampler.transform(Y).shape
        ((5, 3), (100, 2))
    """

    n_components: int | str | None = None
    _: KW_ONLY
    lam: float = 100.0
    lam_joint: float | None = None
    lam_x: float | None = None
    lam_y: float | None = None
    cost: CostLike = "rbf"
    cost_y: CostLike | None = None
    discrepancy: DiscrepancyLike | None = None
    network: NetworkLike = None
    network_back: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    n_init: int = 1
    init: Start | str = "random"
    scale: bool | str = True
    trainer: Trainer | None = None
    random_state: RandomState = None
    terms: Sequence[Term] = ()
    lam_cycle: float = 0.0
    condition_on: Sequence[Any] = ()

    def _takes_flow(self, width: int) -> bool:
        network = as_network("network", self.network, Flow())
        by_kl = self.discrepancy is None or isinstance(as_discrepancy(self.discrepancy), KL)
        obstacles = {
            "network": not isinstance(network, Flow),
            "network_back": self.network_back is not None,
            "discrepancy": not by_kl,
            "n_components": self.n_components not in (None, "all") and self.n_components != width,
            "scale": self.scale is not True,
            "init or n_init": (self.init, self.n_init) != ("random", 1),
        }
        asked = (self.network is not None and isinstance(network, Flow)) or (by_kl and self.discrepancy is not None)
        if asked and isinstance(self.n_components, int):
            obstacles["n_components"] = self.n_components > width
        if (asked or len(listed(self.condition_on))) and any(obstacles.values()):
            first = next(filter(obstacles.get, obstacles))
            raise InputError(f"network=flow, discrepancy=kl and condition_on do not go with this {first}; leave it out")
        return not any(obstacles.values())

    @fits
    def fit(self, X: Data, y: Data = None) -> Self:
        """Fit to the rows of X, which may have text, dates and gaps; `y` is ignored."""
        check_choice("scale", self.scale, _SCALINGS)
        seeds, (schema, numbers) = Seeds(self.random_state, "maps", "gaussian"), Schema.fit(X, "X")
        width = schema.width if self.n_components == "all" else min(schema.width, _MAX_DEFAULT_COMPONENTS)
        if self.n_components not in (None, "all"):
            width = check_count("n_components", self.n_components)
        flow = self._takes_flow(schema.width)
        with warnings.catch_warnings(action="ignore" if flow else None):  # the flow goes by ranks, and caps nothing
            self.encoding_ = Encoding.fit_numbers(schema, numbers, _SCALINGS[self.scale], "X", complete=False)
        self.n_components_, self.gaussian_seed_ = width, seeds["gaussian"]
        self.intervals_ = fit_intervals(schema, numbers) if flow else None
        aligner = (self._fit_flow if flow else self._fit_networks)(numbers, seeds["maps"])
        self.aligner_, self.history_, self.n_steps_ = aligner, aligner.history_, aligner.n_steps_
        self._describe_input(self.encoding_)
        self._draws = Seeds(self.random_state)["draws"]
        # For `report`. They are never saved.
        self._training = numbers[
            np.random.default_rng(0).permutation(numbers.shape[0])[: 10_000_000 // max(schema.width, 500)]
        ]
        self.snapshots_: dict[int, Self] = {}
        self.snapshots_ = {step: self._around(earlier) for step, earlier in aligner.snapshots_.items()}
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds no training rows."""
        return {name: value for name, value in super().__getstate__().items() if name != "_training"}

    def _aligner(self, **settings: Any) -> RGMAligner:
        shared = {name: getattr(self, name) for name in RGMAligner().get_params() if hasattr(self, name)}
        return RGMAligner().set_params(**shared | settings)

    def _fit_networks(self, numbers: Matrix, seed: int) -> RGMAligner:
        # Standardized clouds are shrunk to a mean squared norm of 1, as the aligner's are.
        encoding, scaled, discrepancy = self.encoding_, _SCALINGS[self.scale] == "columns", self.discrepancy or "energy"
        shrinking = Encoding.dividing(encoding.shape[0], np.count_nonzero(encoding.scale) ** 0.5 if scaled else 1.0)
        rows = replace(encoding, scale=encoding.scale * shrinking.scale).rows(numbers)
        gaussian = gaussian_cloud(max(len(rows), _MIN_GAUSSIAN_ROWS), self.n_components_, self.gaussian_seed_)
        encoding_x, x = fit_cloud(gaussian, "X", scaled)
        problem, plan = Problem(x, Cloud(as_table(rows))), as_trainer(self.trainer).planned(len(rows), 3000, 256)
        fitted = fit_maps(problem, objective_of(self, problem, discrepancy), Design.of(self), plan, seed)
        return self._aligner(scale=scaled, discrepancy=discrepancy).adopt(fitted, encoding_x, shrinking)

    def _fit_flow(self, numbers: Matrix, seed: int) -> RGMAligner:
        columns, width, given = (
            self.intervals_,
            self.encoding_.width,
            self._places(listed(self.condition_on), "condition_on"),
        )
        assert columns is not None
        order = given + sorted(
            set(range(width)) - set(given), key=lambda n: (not columns[n].text, not columns[n].levels, n)
        )
        some = numbers[subsample(numbers.shape[0], min(5000, 4_000_000 // width))]
        scores = normal_scores(columns, some, np.random.default_rng(0))
        gaussian = gaussian_cloud(len(scores), width, 0)
        x, y = (Cloud(as_table(points.astype(np.float32))) for points in (gaussian, scores))
        objective, spec = objective_of(self, Problem(x, y), "kl"), as_network("network", self.network, Flow())
        assert isinstance(spec, Flow)
        optimizer = as_optimizer("optimizer", self.optimizer, 8e-3, "one_cycle")
        if self.optimizer in ("adam", Adam()):  # the fewer the rows, the nearer it stays to its start
            optimizer = AdamW(optimizer.lr, float(np.clip((3700 / numbers.shape[0]) ** 2, 0.1, 5)), "one_cycle")
        learner, history = fit_flow(
            spec, columns, order, numbers, objective, optimizer, as_trainer(self.trainer), Seeds(seed)
        )
        turn(learner.flow, scores)
        aligner, sides = self._aligner(scale=False, discrepancy="kl"), ((self.n_components_,), (width,))

        def current() -> RGMAligner:
            aligner.forward_ = replace(learner.flow.spec, sampling=True).skeleton(*sides)  # type: ignore[type-var]
            aligner.backward_ = learner.flow.spec.skeleton(sides[1], sides[0])
            for network in (aligner.forward_, aligner.backward_):
                network.eval().copy_replica(0, learner.flow, 0)
            return copy.copy(aligner)

        encodings = (Encoding.dividing(side[0], 1.0) for side in sides)
        aligner.record(objective, history, 0, np.array([history.frame(0)["lagrangian"].iloc[-1]]), *encodings)
        aligner.snapshots_ = at_snapshots(learner, history, current)
        return current()

    def _places(self, names: list[Any], option: str) -> list[int]:
        known = {str(self.encoding_.schema.label(index)): index for index in range(self.encoding_.width)}
        if unknown := [name for name in names if str(name) not in known]:
            raise InputError(
                f"{option} names {unknown[0]!r}, which is not among the columns: {', '.join(list(known)[:15])}"
            )
        return list(dict.fromkeys(known[str(name)] for name in names))

    def _around(self, aligner: RGMAligner) -> Self:
        sampler = copy.copy(self)
        sampler.aligner_ = aligner
        return sampler

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _flow(self) -> FlowRows | None:
        check_is_fitted(self)
        flow = self.aligner_.backward_
        return FlowRows(flow, self.intervals_ or []) if isinstance(flow, TriangularFlow) else None

    def _numbers(self, X: Data) -> Matrix:
        check_is_fitted(self)
        return self.encoding_.numbers(X, "X", type(self).__name__)

    def as_mapped(self, X: Data, limit: float = np.inf) -> np.ndarray:
        """Some of the rows as `aligner_` takes them: scaled, or for the flow as normal scores."""
        numbers = self._numbers(X)
        numbers = numbers[subsample(numbers.shape[0], min(limit, MAX_DENSE_VALUES // self.encoding_.shape[0]), seed=2)]
        if columns := getattr(self, "intervals_", None):
            return normal_scores(columns, numbers, np.random.default_rng(0))
        return self.encoding_.rows(numbers)[:]

    def transform(self, X: Data) -> np.ndarray:
        """Embed rows in the Gaussian's space."""
        if flow := self._flow():
            return flow.embed(self._numbers(X))
        rows = self.encoding_.rows(self._numbers(X), float)
        return np.concatenate(
            [self.aligner_.inverse_transform(rows[part]) for part in blocks(len(rows), 4_000_000 // rows.shape[1] + 1)]
        )

    def inverse_transform(self, Z: Data) -> Data:
        """Map points of the Gaussian's space to rows. The flow takes any number of leading coordinates."""
        if not (flow := self._flow()):
            return self.encoding_.decode(self.aligner_.transform(Z), Z)
        points = dense(numeric_array(Z, "Z")).astype(float)
        if points.shape[1] > self.encoding_.width or np.isnan(points).any():
            raise InputError(f"Z must have at most {self.encoding_.width} columns, and no NaN")
        return self.encoding_.schema.table(flow.generate(points), Z, typed=True)

    def sample(self, n_samples: int = 1, random_state: RandomState = None, *, given: Data = None) -> Data:
        """New rows. Successive calls differ, and a script that fits a seeded sampler repeats.

        `given` fixes the columns of `condition_on`: a dict of values, or a DataFrame with a row for each sample.
        """
        flow, count = self._flow(), check_count("n_samples", n_samples)
        if random_state is None:  # a sampler that was loaded has no stream to go on with
            random_state = self._draws = Seeds(getattr(self, "_draws", None))["draws"]
        seed, known = Seeds(random_state, "sample")["sample"], None if given is None else self._given(given, count)
        if flow is None:
            return self.inverse_transform(gaussian_cloud(count, self.n_components_, seed))
        gaussian = gaussian_cloud(count if known is None else len(known), self.encoding_.width, seed)
        return self.encoding_.schema.table(flow.generate(gaussian, known), given, typed=True)

    def _given(self, given: Data, count: int) -> np.ndarray:
        if not isinstance(given, pd.DataFrame) and (not isinstance(given, dict) or any(map(np.ndim, given.values()))):
            raise InputError("given must be a dict with one value a column, or a DataFrame with a row for each sample")
        frame, schema = pd.DataFrame([given] * count) if isinstance(given, dict) else given, self.encoding_.schema
        if not len(frame):
            raise InputError("given has no rows; give one for each sample")
        if count not in (1, len(frame)):
            raise InputError(f"given has {len(frame)} rows, but n_samples is {count}; leave n_samples out")
        names, wanted = dict(zip(map(str, frame.columns), frame.columns)), list(map(str, listed(self.condition_on)))
        first = [name for name in wanted if name in names]
        if not first or first != wanted[: len(first)] or len(first) < len(names):
            fix = f"give {', '.join(wanted)}, or the first of them, alone" if wanted else "fit with condition_on"
            others = [name for name in names if name not in wanted] or list(names)
            raise InputError(f"this sampler cannot be given {', '.join(others[:9])}; {fix}")
        codecs, cells = schema.codecs or [Number()] * schema.width, []
        for name, place in zip(first, self._places(first, "given")):
            with warnings.catch_warnings(action="ignore"):
                cells.append(values := codecs[place].encode(frame[names[name]]))
            has_gaps = self.encoding_.missing is not None and self.encoding_.missing[place] > 0
            unseen = (values < 0) & schema.text[place] | np.isnan(values) & (not has_gaps)
            if not schema.text[place]:
                low, high = np.nanquantile((self.intervals_ or [])[place].values, [0, 1])
                unseen |= np.abs(values - values.clip(low, high)) > _GIVEN_MARGIN * (high - low)
            if (unseen := unseen | (values % 1 > 0) & isinstance(codecs[place], Whole)).any():
                raise InputError(
                    f"training never saw {frame[names[name]].iloc[unseen.argmax()]!r} in column {name!r}; check it"
                )
        return np.column_stack(cells)

    @available_if(lambda self: not hasattr(self, "aligner_") or getattr(self, "intervals_", None))
    def score_samples(self, X: Data) -> np.ndarray:
        """Each row's log likelihood under the flow: a probability in levels and spikes, and a density elsewhere."""
        flow = self._flow()
        assert flow is not None
        return flow.log_likelihood(self._numbers(X))

    def report(self, X: Data, target: Any = None, training: Data = None) -> pd.DataFrame:
        """How 3,000 samples compare with the held-out rows X, beside a Gaussian copula's.

        `detector_auc` is 0.5 if boosted trees cannot tell them apart. `trained_on_samples` scores trees that learnt
        `target`, by default the last column, from samples. `nearer_to_training` is 0.5 unless rows are copied.
        A saved model holds no rows, so the copula and the last check then need `training`.
        """
        held_out, known = (
            self._numbers(X),
            getattr(self, "_training", None) if training is None else self._numbers(training),
        )
        if self.encoding_.width > reporting.MOST_COLUMNS:
            raise InputError(f"a report is limited to {reporting.MOST_COLUMNS:,} columns; use evaluate")
        return reporting.report(self.encoding_, self._numbers(self.sample(SAMPLES, 0)), held_out, known, target)

    def plot(self, X: Data, target: Any = None, training: Data = None) -> "Figure":
        """The first columns of the samples and of the held-out rows X, above the `report`."""
        from rgm_sdrl.drawing.views import columns_figure

        scores, schema = self.report(X, target, training), self.encoding_.schema
        real, sampled = (dense(self._numbers(part)[:, :12]) for part in (X, self.sample(SAMPLES, 0)))
        names = [schema.label(n) for n in range(min(schema.width, 12))]
        return columns_figure(names, real, sampled, scores.to_numpy(), schema.ticks(real))

    def evaluated_rows(self, max_rows: int = EVALUATION_ROWS) -> int:
        """The most rows that `evaluate` looks at."""
        by_flow = 100_000 // self.encoding_.width + 2 if self._flow() else np.inf
        return int(min(check_count("max_rows", max_rows, 2), self.aligner_.objective_.discrepancy.max_rows, by_flow))

    def evaluate(self, X: Data, max_rows: int = EVALUATION_ROWS) -> dict[str, float]:
        """`RGMAligner.evaluate` between X and as many of the Gaussian points used in training."""
        rows = self.as_mapped(X, self.evaluated_rows(max_rows) if self._flow() else np.inf)
        gaussian = gaussian_cloud(len(rows), self.n_components_, self.gaussian_seed_)
        return self.aligner_.evaluate(gaussian, rows, max_rows=max_rows)

    def score(self, X: Data, y: Data = None) -> float:
        """The negative Lagrangian."""
        return -self.evaluate(X)["lagrangian"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
