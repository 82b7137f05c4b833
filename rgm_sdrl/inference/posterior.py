"""The posterior of a simulator's parameters, learnt once for all observations or in rounds for one."""

import copy
import warnings
from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from rgm_sdrl.columns.arrays import Data
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.row_names import in_order_of
from rgm_sdrl.columns.schema import Schema
from rgm_sdrl.errors import InputError, check_count, check_flag
from rgm_sdrl.estimators.base import Estimator
from rgm_sdrl.inference import novelty
from rgm_sdrl.inference.calibration import calibration
from rgm_sdrl.inference.conditioned import Bulk
from rgm_sdrl.inference.densities import Density
from rgm_sdrl.inference.fitting import AnyDensity, Fit, Fitted, Simulations, fit_density
from rgm_sdrl.inference.limits import FEWEST_SIMULATIONS, check_parameters, check_sizes
from rgm_sdrl.inference.parameters import checked_names, followed_by, within
from rgm_sdrl.inference.predictive import PredictiveCheck, calls_a_replicate
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.reading import Layout
from rgm_sdrl.inference.rounds import FEWEST_IN_ROUNDS, Rounds, round_sizes
from rgm_sdrl.inference.simulating import PROBED_ROWS, Runner
from rgm_sdrl.inference.stated_priors import StatedPrior
from rgm_sdrl.inference.statistics import flat
from rgm_sdrl.inference.store import Store
from rgm_sdrl.inference.summaries import check_can_save, check_summaries
from rgm_sdrl.inference.trial_fitting import fit_trials
from rgm_sdrl.inference.trust import Trust
from rgm_sdrl.inference.values import Values, concatenated
from rgm_sdrl.training.context import fits, one_thread
from rgm_sdrl.training.seeds import RandomState, Seeds
from rgm_sdrl.training.trainer import Trainer, as_trainer
from rgm_sdrl.validation.choices import Choices
from rgm_sdrl.validation.copies import row_codes

if TYPE_CHECKING:
    from matplotlib.figure import Figure

#: A weighted density is normalized by this many draws in all, within these limits for each distinct x.
_NORMALIZING_DRAWS = 150_000
_NORMALIZING_LIMITS = (1000, 30_000)
PLOTTED_SAMPLES = 5000


@dataclass(repr=False, eq=False)
class Posterior(Estimator):
    """Learns p(theta | x) from simulations, for a simulator that has no likelihood. It is ours, and not the papers'.

    It is an autoregressive mixture of Gaussians, cut off at the prior's bounds. Held-out simulations choose its
    statistics of x, its weight decay, any widening, and whether a learnt likelihood reweights it.

    Parameters:
        prior: A distribution of SciPy or torch, or any object with `sample(n)` and `log_prob(theta)`; or a list of
            independent ones, or a dict of them by name. The simulations' theta must come from it.
        bounds: In place of a prior, `(low, high)`: numbers, or one for each parameter. None is no bound.
        trials: Whether the rows of each x are independent trials. An observation may then have any number of them.
        summaries: A transformer, such as `SDRL(4)`, whose features of x are used in place of our choice.
        trainer: The length, batch size and device.
        random_state: The seed, of the simulator and of `sample` too.

    Attributes:
        choices_ (dict): The chosen statistics, weight decay, widening and reweighting. Print it for their margins.
        observed_: The observation that the fit was focused on, or None.
        n_failed_ (int): The simulations that gave NaN or infinity, and were left out.
        simulations_ (tuple): The theta and x that `fit_simulator` has run, in all rounds. They are not saved.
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
    trials: bool = False
    summaries: Any = None
    trainer: Trainer | None = None
    random_state: RandomState = None

    saved_attributes = (
        *("density_", "theta_layout_", "x_layout_", "neighbourhoods_", "observed_"),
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
        self._check_options()
        stated = None if self.prior is None else StatedPrior.of(self.prior, self.bounds)
        theta_layout, parameters = Layout.fit(theta, "theta", stated.names if stated else None)
        x_layout, values = Layout.fit(in_order_of(theta, x, "x", "theta"), "x", of_trials=self.trials)
        check_sizes(parameters, values)
        stated = stated or StatedPrior.of(None, self.bounds, parameters.shape[1])
        stated.check_width(parameters.shape[1])
        parameters = within(stated.stored, theta_layout.rows(parameters), theta_layout.labels)
        prior = followed_by(stated, parameters, theta_layout.labels)
        simulations = Simulations(parameters, values)
        self._finish(simulations, prior, Seeds(self.random_state), theta_layout, x_layout)
        self._count_failures(simulations)
        return self

    def _check_options(self) -> None:
        as_trainer(self.trainer)
        check_summaries(self.summaries)
        check_flag("trials", self.trials)
        if self.trials and self.summaries is not None:
            raise InputError("trials=True learns from each trial, and so uses no summaries; leave out one of them")

    def _fitted(self, fit: Fit, contenders: Collection[str] = ()) -> Fitted:
        return fit_trials(fit) if self.trials else fit_density(fit, self.summaries, contenders)

    def _finish(
        self,
        simulations: Simulations,
        prior: Prior,
        seeds: Seeds,
        theta_layout: Layout,
        x_layout: Layout,
        observed: np.ndarray | None = None,
        region: Bulk | None = None,
    ) -> None:
        fit = Fit(simulations, prior, as_trainer(self.trainer), seeds, region=region)
        fitted = self._fitted(fit)
        training, held_out = (side.x for side in fit.sides)
        statistics = fitted.density.statistics
        self.neighbourhoods_ = [] if self.trials else novelty.neighbourhoods(statistics, training, held_out)
        self.density_ = fitted.density
        if observed is not None and isinstance(self.density_, Density):
            self.density_ = self.density_.within_simulations()
        self.theta_layout_ = theta_layout
        self.x_layout_ = x_layout
        self.observed_ = None if observed is None else observed[0]
        self.choices_ = Choices(fitted.choices)
        self.history_ = fitted.history.frame(0)
        self.n_steps_ = fitted.history.step
        self._last_seed = seeds["draws"]
        self.snapshots_: dict[int, Self] = {}  # which is what the copies get
        self.snapshots_ = {step: self._with_density(density) for step, density in fitted.snapshots.items()}

    def _count_failures(self, simulations: Simulations) -> None:
        failed = int(np.sum(~simulations.are_valid))
        self.n_failed_: int = failed
        for snapshot in self.snapshots_.values():
            snapshot.n_failed_ = failed
        if failed:
            message = f"{failed:,} of {len(simulations.x):,} simulations gave NaN or inf, and are left out"
            warnings.warn(message, stacklevel=4)

    def _with_density(self, density: AnyDensity) -> Self:
        snapshot = copy.copy(self)
        snapshot.density_ = density
        return snapshot

    @fits
    def fit_simulator(
        self,
        simulator: Callable[..., Any],
        n_simulations: int,
        *,
        observed: Data = None,
        names: Sequence[str] | None = None,
        n_jobs: int | None = None,
        folder: str | PathLike[str] | None = None,
        vectorized: bool | None = None,
    ) -> Self:
        """Run the simulator on parameters from the prior, and fit. After an interruption, the same call goes on.

        Parameters:
            simulator: Gives x for theta, as arrays or tensors. If it has an argument `rng`, it gets a NumPy generator.
            n_simulations: How many to fit to, with those that have finished already.
            observed: One x. The simulations then run in rounds that close in on its posterior, which is far more
                accurate there. The fit answers for this x alone, and those near it.
            names: Of the parameters, for samples as DataFrames.
            n_jobs: The number of joblib's workers.
            folder: Keeps finished simulations for other processes too. One of another simulator or prior is refused.
            vectorized: True gives it many rows in one call, which is faster. False gives it one row, as a vector. None
                gives it one row too, as a vector or as a batch of one, whichever it takes.
        """
        count = check_count(
            "n_simulations", n_simulations, FEWEST_SIMULATIONS if observed is None else FEWEST_IN_ROUNDS
        )
        self._check_options()
        prior = StatedPrior.of(self.prior, self.bounds, None if names is None else len(names))
        check_parameters((prior.stored.width,))
        labels = checked_names(names, prior)
        seeds = Seeds(self.random_state)
        runner = Runner(simulator, prior.draw(PROBED_ROWS, seeds["probe"]), count, vectorized, n_jobs)
        if (self.trials or observed is not None) and (example := runner.simulator.example(runner.probe)):
            layout, _ = Layout.fit(example, "x", of_trials=self.trials)  # a wrong shape must cost no simulations
            if observed is not None:
                layout.one(observed)
                prior.log_prob(runner.probe)

        # Without a folder, only an interrupted call is taken up.
        if folder is not None or self._store is None or self._store.folder is not None or self._store.is_used:
            self._store = Store(None if folder is None else Path(folder).expanduser())
        store = self._store
        first, *later = [count] if observed is None else round_sizes(count)
        runner.from_prior(store, first, prior.draw, seeds)
        if observed is None:
            store.later_rounds(None, 0)
            theta, x = store.first(count)
            self.fit(Values(theta, labels), x)
        else:
            self._fit_in_rounds(runner, store, later, prior, labels, observed, seeds)
            self._count_failures(self.simulations_)
        store.is_used = True
        return self

    def _fit_in_rounds(
        self,
        runner: Runner,
        store: Store,
        sizes: list[int],
        prior: StatedPrior,
        labels: list[Any] | None,
        observed: Data,
        seeds: Seeds,
    ) -> None:
        """`store` holds the first round, and `sizes` are those of the others."""
        theta, x = store.first(len(store))
        theta_layout, _ = Layout.fit(Values(theta, labels), "theta")
        x_layout, values = Layout.fit(x, "x", of_trials=self.trials)
        focus = x_layout.one(observed)
        stores = store.later_rounds(focus, len(sizes))
        trainer = as_trainer(self.trainer)

        def simulate(number: int, parameters: np.ndarray) -> Simulations:
            parameters, new = runner.at(stores[number - 2], parameters, Seeds(seeds[f"round {number}"]))
            return Simulations(parameters, x_layout.simulated(new))

        def draft(simulations: Simulations, own_seeds: Seeds, contenders: list[str]) -> Fitted:
            return self._fitted(Fit(simulations, prior.stored, trainer, own_seeds, is_draft=True), contenders)

        first = Simulations(within(prior.stored, theta, theta_layout.labels), values)
        pool, region = Rounds(prior, focus, simulate, draft).run(first, sizes, seeds)
        self._finish(pool, prior.stored, seeds, theta_layout, x_layout, focus, region)

    @property
    def simulations_(self) -> Simulations:
        if not self._store:
            raise AttributeError("there are no simulations_: fit_simulator has run none, and a saved model keeps none")
        rounds = [store.first(len(store)) for store in (self._store, *self._store.rounds.values()) if store]
        return Simulations(np.vstack([theta for theta, _ in rounds]), concatenated([x for _, x in rounds]).array)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the posterior to the folder `path`, for `rgm_sdrl.load`. It holds the simulated theta, and few x."""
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
        return self._trust().typicality(self._observations(x))

    def _trust(self) -> Trust:
        check_is_fitted(self)
        return Trust(self.density_, self.neighbourhoods_, self.observed_)

    def sample(self, n_samples: int, x: Data, random_state: RandomState = None) -> Data:
        """Parameters given one observation x, all within the prior; a DataFrame if they have names.

        An x that is unlike the simulations gives an `UnlikeSimulationsWarning`, and one that few of them lie near
        gives a `FewSimulationsWarning`.
        """
        count = check_count("n_samples", n_samples)
        trust = self._trust()
        row = self.x_layout_.one(x)
        if random_state is None:
            random_state = self._last_seed = Seeds(self._last_seed)["draws"]
        with one_thread():
            standard = trust.sample(count, row, np.random.default_rng(Seeds(random_state).unnamed))
        return self.theta_layout_.table(self.density_.parameter_scale.inverse(standard))

    def log_prob(self, theta: Data, x: Data) -> np.ndarray:
        """The normalized log density of each row of theta, in its own units, given one x or one for each row.

        It is -inf outside the prior. With reweighting or trials the normalizer is estimated, from 1,000 draws or more.
        """
        is_table = isinstance(x, pd.DataFrame) and len(x) > 1 and not self.trials
        rows = self._observations(in_order_of(theta, x, "x", "theta") if is_table else x)
        parameters = self.theta_layout_.rows(theta)
        if len(rows) not in (1, len(parameters)):
            raise InputError(f"theta has {len(parameters)} rows, but x has {len(rows)}; give one x, or one for each")
        scale = self.density_.parameter_scale
        draws = int(np.clip(_NORMALIZING_DRAWS // len(np.unique(row_codes(flat(rows)))), *_NORMALIZING_LIMITS))
        with one_thread():
            self._trust().check_focus(rows)
            log_prob = self.density_.log_prob(scale(parameters), rows, draws) + scale.log_slope(parameters)
        return np.where(self.density_.prior.contains(parameters), log_prob, -np.inf)

    def score(self, theta: Data, x: Data) -> float:
        """The mean `log_prob` of simulations."""
        return float(self.log_prob(*self._valid(theta, x)).mean())

    def _valid(self, theta: Data, x: Data) -> Simulations:
        check_is_fitted(self)
        parameters = self.theta_layout_.rows(theta)
        values = self.x_layout_.rows(in_order_of(theta, x, "x", "theta"), complete=False)
        check_sizes(parameters, values)
        simulations = Simulations(parameters, values)
        return simulations.take(simulations.are_valid)

    def calibration(self, theta: Data, x: Data) -> pd.DataFrame:
        """Checks on up to 1,000 new simulations, for each parameter and for all jointly.

        `coverage_50` and `coverage_90` are how often the true value lies in a region of that nominal mass, and
        `rank_p_value` is small if its ranks are not uniform. The prior passes those too, so read them with
        `contraction`: the share of the prior's variance that the posterior removes. They are averages over the prior,
        and do not vouch for any one observation.
        """
        simulations = self._valid(theta, x)
        if self.observed_ is not None:
            raise InputError("this fit was focused on one observation, and answers for no others; use predictive_check")
        if len(simulations.theta) < FEWEST_SIMULATIONS:
            raise InputError(
                f"calibration needs {FEWEST_SIMULATIONS} simulations with a finite x; a few hundred are better"
            )
        with one_thread():
            return calibration(self.density_, simulations, self.theta_layout_.labels)

    def predictive_check(
        self,
        simulator: Callable[..., Any],
        x: Data,
        n_simulations: int = 200,
        *,
        n_jobs: int | None = None,
        vectorized: bool | None = None,
    ) -> PredictiveCheck:
        """Simulate from the posterior at x, to see whether the model can explain x.

        The result has a `p_value`, a `table()` and a `plot()`. The other arguments are those of `fit_simulator`.
        """
        seeds = Seeds(self.random_state)
        count = check_count("n_simulations", n_simulations, FEWEST_SIMULATIONS)
        samples = np.asarray(self.sample(count, x, seeds["predictive draws"]))
        observed = self.x_layout_.one(x)[0]
        theta = samples.repeat(calls_a_replicate(self.x_layout_, observed), axis=0)
        runner = Runner(simulator, samples[:PROBED_ROWS], len(theta), vectorized, n_jobs)
        _, simulated = runner.at(Store(None), theta, Seeds(seeds["predictive simulations"]))
        return PredictiveCheck.of(observed, self.x_layout_.simulated(simulated), self.x_layout_)

    def plot(self, x: Data, truth: Data = None) -> "Figure":
        """The corner plot at one observation, with the `truth` marked if it is given."""
        from rgm_sdrl.drawing.corner import corner_figure

        samples = np.asarray(self.sample(PLOTTED_SAMPLES, x, random_state=0))
        marked = None if truth is None else self.theta_layout_.rows(truth)[0]
        return corner_figure(samples, self.theta_layout_.labels, marked)
