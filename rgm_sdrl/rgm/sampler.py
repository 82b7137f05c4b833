"""A sampler and an embedding for one cloud: RGM between a Gaussian and the data."""

import copy
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.encoding import Encoding, Scaling
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import check_choice, check_count
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.measures.names import CostLike, DiscrepancyLike
from rgm_sdrl.networks import NetworkLike
from rgm_sdrl.rgm.aligner import EVALUATION_ROWS, RGMAligner
from rgm_sdrl.rgm.clouds import Cloud, Problem, fit_cloud
from rgm_sdrl.rgm.fitting import Design, fit_maps, objective_of
from rgm_sdrl.rgm.starts import Start
from rgm_sdrl.rgm.terms import Term
from rgm_sdrl.rows import Inputs, blocks, dense_sample
from rgm_sdrl.training.batches import as_table
from rgm_sdrl.training.optimizers import OptimizerLike
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer

# Gaussian points cost nothing, so even a small table is matched against this many.
_MIN_GAUSSIAN_ROWS = 20_000
_MAX_DEFAULT_COMPONENTS = 16
_SCALINGS: dict[bool | str, Scaling] = {True: "columns", False: "none", "range": "range"}


def gaussian_cloud(rows: int, width: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows, width))


@dataclass(repr=False, eq=False)
class RGMSampler(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """Learns a map from N(0, I) in `n_components` dimensions to the data, and one back.

    `n_components=None` is the data's width, up to 16. `scale` standardizes each column, or with
    "range" sends the least and greatest values to -1 and 1, as suits pixels. The other parameters
    are `RGMAligner`'s, with the Gaussian as its X.

    >>> Y = np.random.default_rng(0).normal(size=(100, 3))
    >>> sampler = RGMSampler(n_components=2, trainer=Trainer(steps=20), random_state=0).fit(Y)
    >>> sampler.sample(5).shape, sampler.transform(Y).shape
    ((5, 3), (100, 2))
    """

    n_components: int | None = None
    _: KW_ONLY
    lam: float = 100.0
    lam_joint: float | None = None
    lam_x: float | None = None
    lam_y: float | None = None
    cost: CostLike = "rbf"
    cost_y: CostLike | None = None
    discrepancy: DiscrepancyLike = "energy"
    network: NetworkLike = None
    network_back: NetworkLike = None
    optimizer: OptimizerLike = "adam"
    n_init: int = 1
    init: Start | str = "random"
    scale: bool | str = True
    trainer: Trainer | None = None
    random_state: RandomState = None
    terms: Sequence[Term] = ()

    def fit(self, X: Data, y: Data = None) -> Self:
        """Fit to the rows of X; `y` is ignored."""
        check_choice("scale", self.scale, _SCALINGS)
        design, seeds = Design.of(self), Seeds(self.random_state, "maps", "gaussian")
        schema, numbers = Schema.fit(X, "X")
        encoding, width = (
            Encoding.fit_numbers(schema, numbers, _SCALINGS[self.scale], "X", complete=False),
            min(schema.width, _MAX_DEFAULT_COMPONENTS),
        )
        if self.n_components is not None:
            width = check_count("n_components", self.n_components)
        # Standardized clouds are shrunk to a mean squared norm of 1, as the aligner's are.
        scaled = _SCALINGS[self.scale] == "columns"
        shrinking = Encoding.dividing(encoding.shape[0], np.count_nonzero(encoding.scale) ** 0.5 if scaled else 1.0)
        rows = replace(encoding, scale=encoding.scale * shrinking.scale).rows(numbers)
        gaussian = gaussian_cloud(max(len(rows), _MIN_GAUSSIAN_ROWS), width, seeds["gaussian"])
        encoding_x, x = fit_cloud(gaussian, "X", scaled)
        problem = Problem(x, Cloud(as_table(rows)))
        plan = as_trainer(self.trainer).planned(len(rows), steps=3000, batch_size=256)
        fitted = fit_maps(problem, objective_of(self, problem), design, plan, seeds["maps"])
        shared = {name: getattr(self, name) for name in RGMAligner().get_params() if hasattr(self, name)}
        aligner = RGMAligner().set_params(**shared | {"scale": scaled}).adopt(fitted, encoding_x, shrinking)

        self.encoding_, self.n_components_, self.gaussian_seed_ = encoding, width, seeds["gaussian"]
        self.aligner_, self.history_, self.n_steps_ = aligner, aligner.history_, aligner.n_steps_
        self._describe_input(encoding)
        self.snapshots_: dict[int, Self] = {}
        self.snapshots_ = {step: self._around(earlier) for step, earlier in aligner.snapshots_.items()}
        return self

    def _around(self, aligner: RGMAligner) -> Self:
        sampler = copy.copy(self)
        sampler.aligner_ = aligner
        return sampler

    @property
    def _n_features_out(self) -> int:
        return self.n_components_

    def _encode(self, X: Data, dtype: Any = float) -> Inputs:
        check_is_fitted(self)
        return self.encoding_.inputs(X, "X", type(self).__name__, dtype)

    def transform(self, X: Data) -> np.ndarray:
        """Embed rows in the Gaussian's space."""
        rows = self._encode(X)
        parts = blocks(len(rows), 4_000_000 // rows.shape[1] + 1)
        return np.concatenate([self.aligner_.inverse_transform(rows[part]) for part in parts])

    def inverse_transform(self, Z: Data) -> Any:
        """Map points of the Gaussian's space to rows, in the data's units and under its column names."""
        check_is_fitted(self)
        return self.encoding_.decode(self.aligner_.transform(Z), Z)

    def sample(self, n_samples: int = 1, random_state: RandomState = None) -> Any:
        """New rows. Each call draws anew, unless it is given a `random_state`."""
        check_is_fitted(self)
        seed = (
            int(np.random.default_rng().integers(2**31))
            if random_state is None
            else Seeds(random_state, "sample")["sample"]
        )
        return self.inverse_transform(gaussian_cloud(check_count("n_samples", n_samples), self.n_components_, seed))

    def evaluate(self, X: Data, max_rows: int = EVALUATION_ROWS) -> dict[str, float]:
        """`RGMAligner.evaluate` between X and as many of the Gaussian points used in training."""
        rows = self._encode(X, np.float32)
        rows = rows if isinstance(rows, np.ndarray) else dense_sample(rows, limit=len(rows))[0]
        gaussian = gaussian_cloud(len(rows), self.n_components_, self.gaussian_seed_)
        return self.aligner_.evaluate(gaussian, rows, max_rows=max_rows)

    def score(self, X: Data, y: Data = None) -> float:
        """The negative Lagrangian."""
        return -self.evaluate(X)["lagrangian"]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags
