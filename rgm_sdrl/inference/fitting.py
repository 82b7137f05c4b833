"""From simulations to a `Density`. Held-out simulations make every choice on the way."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import logsumexp

from rgm_sdrl.errors import InputError
from rgm_sdrl.flows.density_training import LOSS, Examples, Trained
from rgm_sdrl.flows.mixture_fitting import fit_mixture
from rgm_sdrl.inference.conditioned import Bulk
from rgm_sdrl.inference.densities import Conditional, Density, Reweighting
from rgm_sdrl.inference.limits import FEWEST_SIMULATIONS
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.scales import ParameterScale, ValueScale
from rgm_sdrl.inference.statistics import Statistics, candidates, flat
from rgm_sdrl.inference.summaries import fit_summaries
from rgm_sdrl.inference.trials import TrialDensity
from rgm_sdrl.inference.widening import widening
from rgm_sdrl.training.history import History
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Plan, Trainer
from rgm_sdrl.validation.ablation import in_use
from rgm_sdrl.validation.choices import Choice, choose
from rgm_sdrl.validation.copies import row_codes
from rgm_sdrl.validation.splits import HELD_OUT_SHARE, MOST_HELD_OUT, split

DECAYS = (0.1, 0.7, 3.0)
#: The default length is this many steps for each root of the simulations' number, within these limits.
_STEPS_A_ROOT = 19
_STEP_LIMITS = (200, 6000)
_FEW_ROWS = 3000
#: Each candidate for the statistics is tried for at most this many steps. A later one must gain this many nats.
_TRIAL_STEPS = 100
_WORTHWHILE_GAIN = 0.03
#: A fit that only steers the next round takes this share of the steps.
_DRAFT_SHARE = 0.4

#: A likelihood is learnt only for this many values, and only if each takes this share of distinct values.
_MOST_LIKELIHOOD_VALUES = 12
_LEAST_DISTINCT = 0.5
#: It is learnt from the simulations that ran, so beyond this share of failures it would favour parameters that fail.
_MOST_FAILED = 0.002
_POWERS = (0.5, 0.75, 1.0)
#: Whether it helps is judged on this many held-out simulations, with a third as many draws for each.
_JUDGED_ROWS = 300

AnyDensity = Density | TrialDensity


class Simulations(NamedTuple):
    theta: np.ndarray
    x: np.ndarray

    def take(self, rows: np.ndarray | slice) -> "Simulations":
        return Simulations(self.theta[rows], self.x[rows])

    @property
    def are_valid(self) -> np.ndarray:
        return np.isfinite(flat(self.x)).all(1)


class Fitted(NamedTuple):
    density: AnyDensity
    history: History
    choices: dict[str, Choice]
    #: The density as it was at the trainer's snapshots, neither widened nor reweighted.
    snapshots: Mapping[int, AnyDensity]


def _sides(simulations: Simulations, seed: int) -> list[Simulations]:
    """The valid ones for training and held out, each in random order."""
    valid = np.flatnonzero(simulations.are_valid)
    if len(valid) < FEWEST_SIMULATIONS:
        raise InputError(
            f"{len(valid)} of {len(simulations.x):,} simulations have a finite x; {FEWEST_SIMULATIONS} or more must"
        )
    if not np.ptp(flat(simulations.x)[valid], axis=0).any():
        raise InputError("every x is the same, so there is nothing to learn; check the simulator")
    order = np.random.default_rng(seed).permutation(valid)
    sides = split(row_codes(simulations.theta[order]), HELD_OUT_SHARE, seed, at_least=2, at_most=MOST_HELD_OUT)
    if sides is None:
        raise InputError("the simulations have too few different values of theta; draw each anew")
    return [simulations.take(order[rows]) for rows in sides]


class Fit:
    """What the stages of one fit share.

    A draft is quick, and only steers the next round. After rounds, theta comes from the prior within a `region`.
    """

    def __init__(
        self,
        simulations: Simulations,
        prior: Prior,
        trainer: Trainer,
        seeds: Seeds,
        is_draft: bool = False,
        region: Bulk | None = None,
    ) -> None:
        self.prior = prior
        self.region = region
        self.seeds = seeds
        self.is_draft = is_draft
        self.sides = _sides(simulations, seeds["split"])
        self.failed_share = 1 - simulations.are_valid.mean()
        self.scale = ParameterScale.fit(self.sides[0].theta, prior.bounds)
        self.standard = [self.scale(side.theta) for side in self.sides]
        self.simulated = self.standard[0].astype(np.float32)
        self.trainer = trainer
        self.plan = self.planned()
        self.trial_steps = min(_TRIAL_STEPS, self._whole_plan(0).steps // 8 + 1)

    def _whole_plan(self, fewest_steps: int) -> Plan:
        rows = len(self.simulated)
        steps = max(int(np.clip(_STEPS_A_ROOT * rows**0.5, *_STEP_LIMITS)), fewest_steps)
        return self.trainer.planned(rows, steps, batch_size=128 if rows < _FEW_ROWS else 256)

    def planned(self, fewest_steps: int = 0) -> Plan:
        """A length that the trainer gives wins over `fewest_steps`."""
        whole = self._whole_plan(fewest_steps)
        return whole.preliminary("draft", max(int(_DRAFT_SHARE * whole.steps), 1)) if self.is_draft else whole

    def decays(self, candidates: tuple[float, ...]) -> tuple[float, ...]:
        return candidates if not self.is_draft and in_use("several weight decays") else DECAYS[1:2]


class _Reading:
    """The simulations as one kind of statistics reads them."""

    def __init__(self, fit: Fit, statistics: Statistics) -> None:
        self.fit = fit
        self.statistics = statistics
        self.values = [statistics(side.x) for side in fit.sides]
        self.scale = ValueScale.fit(self.values[0])
        self.training, self.held_out = (Examples(y, self.scale(each)) for y, each in zip(fit.standard, self.values))

    def trial_losses(self) -> np.ndarray:
        fit = self.fit
        plan = fit.plan.preliminary(f"trying-{self.statistics.name.replace(' ', '-')}", fit.trial_steps)
        return fit_mixture(self.training, self.held_out, fit.scale.standard_bounds, DECAYS[1:2], plan, fit.seeds).losses

    def posterior(self) -> Trained:
        fit = self.fit
        bounds = fit.scale.standard_bounds
        return fit_mixture(self.training, self.held_out, bounds, fit.decays(DECAYS), fit.plan, fit.seeds)

    def likelihood(self) -> Conditional:
        fit = self.fit
        training, held_out = map(Examples, map(self.scale.z_scores, self.values), fit.standard)
        plan = fit.plan.preliminary("likelihood", fit.plan.steps)
        return Conditional(fit_mixture(training, held_out, None, DECAYS[1:2], plan, fit.seeds).network)

    @property
    def can_reweight(self) -> bool:
        values = self.values[0]
        is_small = self.statistics.are_raw and values.shape[1] <= _MOST_LIKELIHOOD_VALUES
        if self.fit.is_draft or not is_small or self.fit.prior.factors is None or self.fit.failed_share > _MOST_FAILED:
            return False
        return all(len(np.unique(cells)) >= _LEAST_DISTINCT * len(cells) for cells in values[:1000].T)


def _best_reading(fit: Fit, summaries: Any, contenders: Collection[str]) -> tuple[_Reading, Choice]:
    x, theta = fit.sides[0].x, fit.standard[0]
    if summaries is not None:
        return _Reading(fit, fit_summaries(summaries, x, theta, fit.seeds["summaries"])), Choice("summaries")
    applicable = candidates(x, theta)
    names = [name for name in applicable if name in contenders] or list(applicable)
    readings = {name: _Reading(fit, applicable[name]()) for name in names}
    if len(names) == 1:
        return readings[names[0]], Choice(names[0])
    choice = choose({name: each.trial_losses() for name, each in readings.items()}, LOSS, margin=_WORTHWHILE_GAIN)
    return readings[choice.winner], choice


def _gains(density: Density, fit: Fit) -> np.ndarray:
    """`[simulations, powers]`: what reweighting adds to the log density of the true parameters."""
    rng = np.random.default_rng(fit.seeds["judging"])
    theta, x = fit.sides[1].take(slice(_JUDGED_ROWS))
    # The truth counts among the draws, so that a normalizer which they underestimate cannot inflate the gain.
    draws = density.draws_beside(fit.scale(theta), x, _JUDGED_ROWS // 3, rng)
    counts = np.ones(draws.log_weights.shape)
    if fit.region is not None:
        # At most held-out x, unlike the observed one, the likelihood reaches beyond it. No truth can lie there.
        others = fit.scale.inverse(draws.standard[:, 1:].reshape(-1, theta.shape[1]))
        counts[:, 1:] = fit.region.holds_theta(others).reshape(len(theta), -1)
    shares = counts / counts.sum(1, keepdims=True)
    normalizers = [logsumexp(power * draws.log_weights, axis=1, b=shares) for power in _POWERS]
    return np.outer(draws.log_weights[:, 0], _POWERS) - np.transpose(normalizers)


def _best_power(gains: np.ndarray) -> Choice:
    """0, unless the best one clearly gains."""
    losses = {_POWERS[place]: -gains[:, place] for place in np.argsort(-gains.mean(0))}
    return choose({0.0: np.zeros(len(gains))} | losses, f"change in {LOSS}", errors=2, margin=_WORTHWHILE_GAIN)


def fit_density(fit: Fit, summaries: Any, contenders: Collection[str] = ()) -> Fitted:
    """With `contenders`, only the statistics of those names are tried."""
    reading, statistics = _best_reading(fit, summaries, contenders)
    trained = reading.posterior()
    log_factor = widening(trained.network, reading.held_out, fit.seeds["widening"]) if in_use("widening") else 0.0
    posterior = Conditional(trained.network.widened(log_factor))
    density = Density(fit.prior, fit.scale, reading.statistics, reading.scale, posterior, None, fit.simulated)
    snapshots = {step: replace(density, posterior=Conditional(flow)) for step, flow in trained.snapshots.items()}

    power = Choice(0.0, "does not apply")
    if reading.can_reweight and in_use("reweighting"):
        likelihood = reading.likelihood()
        tried = replace(density, reweighting=Reweighting(likelihood, 1.0))
        power = _best_power(_gains(tried, fit))
        density.reweighting = Reweighting(likelihood, power.winner) if power.winner else None
    choices = {
        "statistics": statistics,
        "weight_decay": trained.weight_decay,
        "widening": Choice(round(float(np.exp(log_factor)), 2), "by the held-out ranks"),
        "reweighting": power,
    }
    if reading.statistics.columns is not None:
        choices["columns"] = Choice(reading.statistics.columns.tolist(), "from 0")
    return Fitted(density, trained.history, choices, snapshots)
