"""A sampler and an embedding for one cloud: RGM between a Gaussian and the data."""

import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.errors import check_choice, check_count
from rgm_sdrl.estimators.base import Estimator, Seeds
from rgm_sdrl.estimators.encoding import Encoding, Scaling
from rgm_sdrl.rgm.aligner import EVALUATION_ROWS, RGMAligner
from rgm_sdrl.training.trainer import Trainer, as_trainer

# Gaussian points cost nothing, so even a small table is matched against this many.
_MIN_GAUSSIAN_ROWS = 20_000
_MAX_DEFAULT_COMPONENTS = 16
_SCALINGS: dict[bool | str, Scaling] = {True: "columns", False: "none", "range": "range"}


def gaussian_cloud(rows: int, width: int, seed: int) -> np.ndarray:
    return np.random.default_rng(seed).standard_normal((rows, width))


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

    def __init__(
        self,
        n_components: int | None = None,
        *,
        lam: float = 100.0,
        lam_joint: float | None = None,
        lam_x: float | None = None,
        lam_y: float | None = None,
        cost: Any = "rbf",
        cost_y: Any = None,
        discrepancy: Any = "energy",
        network: Any = None,
        network_back: Any = None,
        optimizer: Any = "adam",
        n_init: int = 1,
        init: str = "random",
        scale: bool | str = True,
        trainer: Trainer | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components, self.scale = n_components, scale
        self.lam, self.lam_joint, self.lam_x, self.lam_y = lam, lam_joint, lam_x, lam_y
        self.cost, self.cost_y, self.discrepancy = cost, cost_y, discrepancy
        self.network, self.network_back, self.optimizer = network, network_back, optimizer
        self.trainer, self.n_init, self.init, self.random_state = trainer, n_init, init, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit to the rows of X; `y` is ignored."""
        check_choice("scale", self.scale, _SCALINGS)
        trainer, seeds = as_trainer(self.trainer), Seeds(self.random_state)
        encoding = Encoding.fit(X, _SCALINGS[self.scale])
        rows = encoding.encode(X)
        width = min(encoding.width, _MAX_DEFAULT_COMPONENTS)
        if self.n_components is not None:
            width = check_count("n_components", self.n_components)
        plan = trainer.planned(len(rows), steps=3000, batch_size=256)
        parameters = self.get_params(deep=False)
        del parameters["n_components"]
        parameters["scale"] = _SCALINGS[self.scale] == "columns"
        parameters.update(trainer=replace(trainer, steps=plan.steps, batch_size=plan.batch_size), random_state=seeds())
        aligner, gaussian_seed = RGMAligner(**parameters), seeds()
        # A Gaussian is symmetric, so other alignments that score as well are no cause for a warning.
        gaussian = gaussian_cloud(max(len(rows), _MIN_GAUSSIAN_ROWS), width, gaussian_seed)
        aligner._fit(gaussian, rows, None, None, None, warn=False)

        self.encoding_, self.n_components_, self.gaussian_seed_ = encoding, width, gaussian_seed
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

    def _encode(self, X: Any, dtype: Any = float) -> np.ndarray:
        check_is_fitted(self)
        return self.encoding_.encode(X, "X", type(self).__name__, dtype)

    def transform(self, X: Any) -> np.ndarray:
        """Embed rows in the Gaussian's space."""
        rows = self._encode(X)
        return self.aligner_.inverse_transform(rows)

    def inverse_transform(self, Z: Any) -> Any:
        """Map points of the Gaussian's space to rows, in the data's units and under its column names."""
        check_is_fitted(self)
        return self.encoding_.decode(self.aligner_.transform(Z), Z)

    def sample(self, n_samples: int = 1, random_state: Any = None) -> Any:
        """New rows. Each call draws anew, unless it is given a `random_state`."""
        check_is_fitted(self)
        seed = int(np.random.default_rng().integers(2**31)) if random_state is None else Seeds(random_state)()
        return self.inverse_transform(gaussian_cloud(check_count("n_samples", n_samples), self.n_components_, seed))

    def evaluate(self, X: Any, max_rows: int = EVALUATION_ROWS) -> dict[str, float]:
        """`RGMAligner.evaluate` between X and as many of the Gaussian points used in training."""
        rows = self._encode(X, np.float32)
        gaussian = gaussian_cloud(len(rows), self.n_components_, self.gaussian_seed_)
        return self.aligner_.evaluate(gaussian, rows, max_rows=max_rows)

    def score(self, X: Any, y: Any = None) -> float:
        """The negative Lagrangian."""
        return -self.evaluate(X)["lagrangian"]
