"""The posterior of a simulator's parameters, learnt once for all observations."""

import copy
import warnings
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.names import column_names
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, UnlikeSimulationsWarning, check_choice, check_count
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.inference.calibration import calibration
from rgm_sdrl.inference.densities import Density
from rgm_sdrl.inference.draws import departure, draw_from
from rgm_sdrl.inference.fitting import Simulations, fit_density
from rgm_sdrl.inference.limits import FEWEST_SIMULATIONS, check_parameters, check_sizes
from rgm_sdrl.inference.novelty import neighbourhoods
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.reading import Layout
from rgm_sdrl.inference.sampling import posterior_samples
from rgm_sdrl.inference.simulating import simulate
from rgm_sdrl.inference.statistics import flat
from rgm_sdrl.inference.store import Store
from rgm_sdrl.inference.summaries import check_can_save, check_summaries
from rgm_sdrl.inference.values import Values
from rgm_sdrl.training.context import fits, one_thread
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer
from rgm_sdrl.validation.choices import Choice, Choices

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_HELD_OUT_SHARE = 0.1
_MOST_HELD_OUT = 2000
#: A reweighted density is normalized by this many draws in all, within these limits for each distinct x.
_NORMALIZING_DRAWS = 300_000
_NORMALIZING_LIMITS = (1000, 30_000)
#: An observation is flagged if at most this share of simulations lie as far out.
_UNLIKE = 0.005
_PLOTTED_SAMPLES = 5000
#: Parameters may lie this share of their spread outside the prior, by the rounding of a file or of float32.
_ROUNDING = 1e-5


@dataclass(repr=False, eq=False)
class Posterior(Estimator):
    """Learns p(theta | x) from simulations, for a simulator that has no likelihood. It is ours, and not the papers'.

    It is an autoregressive mixture of Gaussians, cut off at the prior's bounds. Held-out simulations choose its
    statistics of x, its weight decay, any widening, and whether a learnt likelihood reweights it.

    Parameters:
        prior: A torch distribution, or a list of independent ones. The simulations' theta must come from it.
        bounds: In place of a prior, `(low, high)`: numbers, or one for each parameter. None is no bound.
        summaries: A transformer, such as `SDRL(4)`, whose features of x are used in place of our choice.
        trainer: The length, batch size and device.
        random_state: The seed, of the simulator and of `sample` too.

    Attributes:
        choices_ (dict): The chosen statistics, weight decay, widening, and power of the reweighting.
        n_failed_ (int): The simulations that gave NaN or infinity, and were left out.
        simulations_ (tuple): The theta and x that `fit_simulator` has run. They are not saved.
        summaries_: The fitted `summaries`.
        history_ (DataFrame): The loss, step by step.
        snapshots_ (dict): By step, the posterior as it was at each of the trainer's snapshots. They are not saved.

    Examples:
        >>> simulate = lambda theta, rng: theta + 0.1 * rng.normal(size=theta.shape)
        >>> posterior = Posterior(bounds=([0, 0], [1, 1]), trainer=Trainer(steps=5), random_state=0)
        >>> posterior.fit_simulator(simulate, 500).sample(1000, x=[0.3, 0.6]).mean(0).round(1).tolist()
        [0.3, 0.6]
    """

    prior: Any = None
    _: KW_ONLY
    bounds: Sequence[Any] | None = None
    summaries: Any = None
    trainer: Trainer | None = None
    random_state: RandomState = None

    saved_attributes = (
        *("density_", "theta_layout_", "x_layout_", "neighbourhoods_"),
        *("choices_", "n_failed_", "history_", "n_steps_"),
    )
    # The batches of the last `fit_simulator`, and the seed of the last unseeded `sample`.
    _store = None
    _last_seed = None

    @fits
    def fit(self, theta: Data, x: Data) -> Self:
        """Fit to simulations: a row of theta for each x. An x may be a vector, or `[steps or trials, channels]`.

        Simulations whose x has NaN or infinity are left out, which leaves the posterior at any other x as it is.
        """
        trainer = as_trainer(self.trainer)
        check_summaries(self.summaries)
        theta_layout, parameters = Layout.fit(theta, "theta")
        x_layout, values = Layout.fit(in_order_of(theta, x, "x", "theta"), "x")
        check_sizes(parameters, values)
        prior = Prior.of(self.prior, self.bounds, parameters.shape[1])
        parameters = _within(prior, theta_layout.rows(parameters), theta_layout.labels)
        prior = _followed_by(prior, self.prior, parameters, theta_layout.labels)

        seeds = Seeds(self.random_state)
        valid = np.flatnonzero(np.isfinite(flat(values)).all(1))
        failed = len(values) - len(valid)
        if len(valid) < FEWEST_SIMULATIONS:
            raise InputError(
                f"{len(valid)} of {len(values):,} simulations have a finite x; {FEWEST_SIMULATIONS} or more must"
            )
        if not np.ptp(flat(values)[valid], axis=0).any():
            raise InputError("every x is the same, so there is nothing to learn; check the simulator")
        if failed:
            warnings.warn(f"{failed:,} of {len(values):,} simulations gave NaN or inf, and are left out", stacklevel=3)
        order = np.random.default_rng(seeds["split"]).permutation(valid)
        parts = np.split(order, [min(int(_HELD_OUT_SHARE * len(order)), _MOST_HELD_OUT)])
        held_out, training = (Simulations(parameters[rows], values[rows]) for rows in parts)

        fitted = fit_density(training, held_out, prior, self.summaries, failed / len(values), trainer, seeds)
        self.density_ = fitted.density
        self.theta_layout_ = theta_layout
        self.x_layout_ = x_layout
        self.neighbourhoods_ = neighbourhoods(fitted.density.statistics, training.x, held_out.x)
        self.choices_ = Choices({question: Choice(winner) for question, winner in fitted.choices.items()})
        self.n_failed_ = failed
        self.history_ = fitted.history
        self.n_steps_ = fitted.steps
        self._last_seed = seeds["draws"]
        self.snapshots_: dict[int, Self] = {}  # which is what the copies get
        self.snapshots_ = {step: self._with_density(density) for step, density in fitted.snapshots.items()}
        return self

    def _with_density(self, density: Density) -> Self:
        snapshot = copy.copy(self)
        snapshot.density_ = density
        return snapshot

    @fits
    def fit_simulator(
        self,
        simulator: Callable[..., Any],
        n_simulations: int,
        *,
        names: Sequence[str] | None = None,
        n_jobs: int | None = None,
        folder: str | PathLike[str] | None = None,
        vectorized: bool | None = None,
    ) -> Self:
        """Run the simulator on parameters from the prior, and fit. After an interruption, the same call goes on.

        Parameters:
            simulator: Gives x for theta, as arrays or tensors. If it has an argument `rng`, it gets a NumPy generator.
            n_simulations: How many to fit to, with those that have finished already.
            names: Of the parameters, for samples as DataFrames.
            n_jobs: The number of joblib's workers.
            folder: Keeps finished simulations for other processes too. One of another simulator or prior is refused.
            vectorized: True gives it many rows in one call, which is faster. False gives it one row, as a vector. None
                gives it one row too, as a vector or as a batch of one, whichever it takes.
        """
        check_count("n_simulations", n_simulations, FEWEST_SIMULATIONS)
        check_choice("vectorized", vectorized, (None, True, False))
        if not callable(simulator):
            raise InputError(f"the simulator must be a function of theta, not {simulator!r}")
        as_trainer(self.trainer)
        check_summaries(self.summaries)
        prior = Prior.of(self.prior, self.bounds, None if names is None else len(names))
        check_parameters((prior.width,))
        labels = _checked_names(names)
        seeds = Seeds(self.random_state)

        # Without a folder, only an interrupted call is taken up.
        if folder is not None or self._store is None or self._store.folder is not None or self._store.is_used:
            self._store = Store(None if folder is None else Path(folder).expanduser())
        draw = partial(draw_from, self.prior, prior.bounds)
        theta, x = simulate(simulator, self._store, n_simulations, draw, vectorized, n_jobs, seeds)
        self.fit(Values(theta, labels), x)
        self._store.is_used = True
        return self

    @property
    def simulations_(self) -> Simulations:
        if not self._store:
            raise AttributeError("there are no simulations_: fit_simulator has run none, and a saved model keeps none")
        theta, x = self._store.first(len(self._store))
        return Simulations(theta, x.array)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the fitted posterior to the folder `path`, for `rgm_sdrl.load`. It holds no simulations."""
        check_can_save(self.summaries_)
        super().save(path)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_store"}

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "density_")

    @property
    def summaries_(self) -> Any:
        check_is_fitted(self)
        return self.density_.statistics.transformer

    def input_encoding(self, inverse: bool = False) -> Encoding:
        layout = self.x_layout_
        width = int(np.prod(layout.shape))
        names = layout.names if len(layout.shape) == 1 else None
        return Encoding(Schema(width, names), (width,), np.zeros(()), np.ones(()), complete=True)

    def _observations(self, x: Data) -> np.ndarray:
        check_is_fitted(self)
        return self.x_layout_.rows(x)

    def summarize(self, x: Data) -> np.ndarray:
        """The statistics that the posterior goes by, for each x."""
        return self.density_.statistics(self._observations(x))

    def typicality(self, x: Data) -> np.ndarray:
        """For each x, a p-value: the share of simulations that lie as far from all others. It is 0 beyond them all."""
        rows = self._observations(x)
        p_values = np.vstack([each.p_values(rows) for each in self.neighbourhoods_])
        return np.minimum(len(p_values) * p_values.min(0), 1)  # Bonferroni's correction

    def _statistics_of_one(self, x: Data) -> np.ndarray:
        rows = self._observations(x)
        if len(rows) > 1:
            raise InputError(f"x must be one observation of the shape {self.x_layout_.shape}, not {len(rows)} of them")
        if self.typicality(rows)[0] <= _UNLIKE:
            message = "this x is unlike the simulations, so its posterior is a guess; check the simulator and the prior"
            warnings.warn(message, UnlikeSimulationsWarning, stacklevel=3)
        return self.density_.statistics(rows)

    def sample(self, n_samples: int, x: Data, random_state: RandomState = None) -> Data:
        """Parameters given one observation x, all within the prior; a DataFrame if theta was one.

        An x that is unlike the simulations gives an `UnlikeSimulationsWarning`.
        """
        values = self._statistics_of_one(x)
        if random_state is None:
            random_state = self._last_seed = Seeds(self._last_seed)["draws"]
        rng = np.random.default_rng(Seeds(random_state).unnamed)
        return self.theta_layout_.table(
            posterior_samples(self.density_, check_count("n_samples", n_samples), values, rng)
        )

    def log_prob(self, theta: Data, x: Data) -> np.ndarray:
        """The normalized log density of each row of theta, in its own units, given one x or one for each row.

        It is -inf outside the prior. A reweighted posterior's normalizer is estimated, from 1,000 draws or more.
        """
        values = self.summarize(
            in_order_of(theta, x, "x", "theta") if isinstance(x, pd.DataFrame) and len(x) > 1 else x
        )
        parameters = self.theta_layout_.rows(theta)
        if len(values) not in (1, len(parameters)):
            raise InputError(f"theta has {len(parameters)} rows, but x has {len(values)}; give one x, or one for each")
        density = self.density_
        distinct, which = np.unique(values, axis=0, return_inverse=True)
        draws = int(np.clip(_NORMALIZING_DRAWS // len(distinct), *_NORMALIZING_LIMITS))
        with one_thread():
            normalizers = density.log_normalizers(distinct, draws)[which.ravel()]
        log_prob = density.unnormalized(parameters, values) + density.parameter_scale.log_slope(parameters)
        return np.where(density.prior.contains(parameters), log_prob - normalizers, -np.inf)

    def score(self, theta: Data, x: Data) -> float:
        """The mean `log_prob` of simulations."""
        return float(self.log_prob(*self._valid(theta, x)).mean())

    def _valid(self, theta: Data, x: Data) -> Simulations:
        check_is_fitted(self)
        parameters = self.theta_layout_.rows(theta)
        values = self.x_layout_.rows(in_order_of(theta, x, "x", "theta"), complete=False)
        check_sizes(parameters, values)
        valid = np.isfinite(flat(values)).all(1)
        return Simulations(parameters[valid], values[valid])

    def calibration(self, theta: Data, x: Data) -> pd.DataFrame:
        """Checks on up to 1,000 new simulations, for each parameter and for all jointly.

        `coverage_50` and `coverage_90` are how often the true value lies in a region of that nominal mass, and
        `rank_p_value` is small if its ranks are not uniform. The prior passes those too, so read them with
        `contraction`: the share of the prior's variance that the posterior removes.
        """
        simulations = self._valid(theta, x)
        if len(simulations.theta) < FEWEST_SIMULATIONS:
            raise InputError(
                f"calibration needs {FEWEST_SIMULATIONS} simulations with a finite x; a few hundred are better"
            )
        with one_thread():
            return calibration(self.density_, simulations, self.theta_layout_.labels)

    def plot(self, x: Data, truth: Data = None) -> "Figure":
        """The corner plot at one observation, with the `truth` marked if it is given."""
        from rgm_sdrl.drawing.corner import corner_figure

        samples = np.asarray(self.sample(_PLOTTED_SAMPLES, x, random_state=0))
        marked = None if truth is None else self.theta_layout_.rows(truth)[0]
        return corner_figure(samples, self.theta_layout_.labels, marked)


def _checked_names(names: Sequence[str] | None) -> list[Any] | None:
    if names is None:
        return None
    if isinstance(names, str) or len(set(map(str, names))) < len(names):
        raise InputError(f"names must be a list with a different name for each parameter, not {names!r}")
    return column_names(pd.DataFrame(columns=list(names)))


def _within(prior: Prior, theta: np.ndarray, names: list[Any]) -> np.ndarray:
    clipped = theta.clip(*prior.bounds)
    for row, place in np.argwhere(np.abs(clipped - theta) > _ROUNDING * theta.std(0))[:1]:
        raise InputError(
            f"{names[place]!r} is {theta[row, place]:g} in row {row} (from 0), outside the prior; check both"
        )
    for place in np.flatnonzero(np.ptp(theta, axis=0) == 0)[:1]:
        raise InputError(f"{names[place]!r} is the same in every simulation; leave it out of theta")
    return clipped


def _followed_by(prior: Prior, given: Any, theta: np.ndarray, names: list[Any]) -> Prior:
    """The posterior is that of theta's own distribution, so a `given` prior must be just that."""
    if given is None and prior.factors is None:
        return prior
    places = departure(theta, partial(draw_from, given, prior.bounds))
    if places is None:
        return prior
    if given is None:  # bounds do not claim that theta is spread evenly, and now its density is unknown
        return replace(prior, factors=None)
    raise InputError(
        f"the values of {' with '.join(repr(names[place]) for place in places)} are not draws from the prior; "
        "draw theta from it and keep failed simulations, or give bounds instead to take theta's spread as the prior"
    )
