"""From simulations to a `Density`. Held-out simulations make every choice on the way."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from rgm_sdrl.flows.mixture_fitting import Examples, FittedMixture, fit_mixture
from rgm_sdrl.inference.densities import Conditional, Density, Reweighting
from rgm_sdrl.inference.priors import Prior
from rgm_sdrl.inference.scales import ParameterScale, ValueScale
from rgm_sdrl.inference.statistics import Statistics, candidates
from rgm_sdrl.inference.summaries import fit_summaries
from rgm_sdrl.inference.widening import widening
from rgm_sdrl.progress import tracked
from rgm_sdrl.training.seeds import Seeds
from rgm_sdrl.training.trainer import Plan, Trainer

_DECAYS = (0.1, 0.7, 3.0)
#: The default length is this many steps for each root of the simulations' number, within these limits.
_STEPS_A_ROOT = 19
_STEP_LIMITS = (200, 6000)
_FEW_ROWS = 3000
#: Each candidate for the statistics is tried for this share of the steps. A later one must gain this many nats.
_TRIAL_SHARE = 0.12
_WORTHWHILE_GAIN = 0.03

#: A likelihood is learnt only for this many values, and only if each takes this share of distinct values.
_MOST_LIKELIHOOD_VALUES = 12
_LEAST_DISTINCT = 0.5
#: It is learnt from the simulations that ran, so beyond this share of failures it would favour parameters that fail.
_MOST_FAILED = 0.002
_POWERS = (0.5, 0.75, 1.0)
#: Whether it helps is judged on this many held-out simulations, with this many draws for each.
_JUDGED_ROWS = 300
_JUDGING_DRAWS = 400
_STANDARD_ERRORS = 2


class Simulations(NamedTuple):
    theta: np.ndarray
    x: np.ndarray


class Fitted(NamedTuple):
    density: Density
    history: pd.DataFrame
    steps: int
    #: What the held-out simulations chose.
    choices: dict[str, Any]
    #: The density as it was at the trainer's snapshots, neither widened nor reweighted.
    snapshots: dict[int, Density]


class _Fit:
    def __init__(
        self, training: Simulations, held_out: Simulations, prior: Prior, trainer: Trainer, seeds: Seeds
    ) -> None:
        self.sides = training, held_out
        self.seeds = seeds
        self.scale = ParameterScale.fit(training.theta, prior.bounds)
        self.standard = [self.scale(side.theta) for side in self.sides]
        rows = len(training.theta)
        steps = int(np.clip(_STEPS_A_ROOT * rows**0.5, *_STEP_LIMITS))
        self.plan = trainer.planned(rows, steps, batch_size=128 if rows < _FEW_ROWS else 256)

    def examples(self, statistics: Statistics) -> tuple[Examples, Examples, ValueScale]:
        """For training and held out, with the scale of their context."""
        values = [statistics(side.x) for side in self.sides]
        scale = ValueScale.fit(values[0])
        training, held_out = (Examples(y, scale(each)) for y, each in zip(self.standard, values))
        return training, held_out, scale

    def posterior(self, training: Examples, held_out: Examples, decays: tuple[float, ...], plan: Plan) -> FittedMixture:
        return fit_mixture(training, held_out, self.scale.standard_bounds, decays, plan, self.seeds)

    def best_statistics(self) -> Statistics:
        best, *others = candidates(self.sides[0].x, self.standard[0])
        if not others:
            return best
        steps = max(int(_TRIAL_SHARE * self.plan.steps), 1)

        def loss(statistics: Statistics) -> float:
            plan = self.plan.preliminary(f"trying-{statistics.name.replace(' ', '-')}", steps)
            training, held_out, _ = self.examples(statistics)
            return self.posterior(training, held_out, _DECAYS[1:2], plan).loss

        losses = {each: loss(each) for each in [best, *others]}
        return min(losses, key=lambda each: losses[each] + _WORTHWHILE_GAIN * (each is not best))

    def likelihood(self, density: Density) -> Conditional:
        values = [density.value_scale.z_scores(density.statistics(side.x)) for side in self.sides]
        training, held_out = map(Examples, values, self.standard)
        unbounded = np.outer([-np.inf, np.inf], np.ones(training.y.shape[1]))
        plan = self.plan.preliminary("likelihood", self.plan.steps)
        return Conditional(fit_mixture(training, held_out, unbounded, _DECAYS[1:2], plan, self.seeds).flow)


def _can_reweight(density: Density, x: np.ndarray, failed_share: float) -> bool:
    values = density.statistics(x[:1000])
    is_continuous = all(len(np.unique(cells)) >= _LEAST_DISTINCT * len(cells) for cells in values.T)
    is_small = density.statistics.are_raw and values.shape[1] <= _MOST_LIKELIHOOD_VALUES
    return density.prior.factors is not None and failed_share <= _MOST_FAILED and is_small and is_continuous


def _gains(density: Density, held_out: Simulations, seed: int) -> np.ndarray:
    """`[simulations, powers]`: what reweighting adds to the log density of the true parameters."""
    rng = np.random.default_rng(seed)
    values = density.statistics(held_out.x[:_JUDGED_ROWS])
    standard = density.parameter_scale(held_out.theta[:_JUDGED_ROWS])
    at_truth = density.log_ratios(standard, density.posterior.log_prob(standard, density.value_scale(values)), values)
    of_draws = np.array([density.proposals(_JUDGING_DRAWS, row[None], rng)[2] for row in tracked(values, "judging")])
    # The truth counts among the draws, so that a normalizer which they underestimate cannot inflate the gain.
    ratios = np.column_stack([at_truth, of_draws])
    normalizers = [logsumexp(power * ratios, axis=1) - np.log(ratios.shape[1]) for power in _POWERS]
    return np.outer(at_truth, _POWERS) - np.transpose(normalizers)


def _best_power(gains: np.ndarray) -> float:
    best = gains[:, gains.mean(0).argmax()]
    is_worthwhile = best.mean() > max(_WORTHWHILE_GAIN, _STANDARD_ERRORS * best.std() / len(best) ** 0.5)
    return _POWERS[gains.mean(0).argmax()] if is_worthwhile else 0.0


def fit_density(
    training: Simulations,
    held_out: Simulations,
    prior: Prior,
    summaries: Any,
    failed_share: float,
    trainer: Trainer,
    seeds: Seeds,
) -> Fitted:
    fit = _Fit(training, held_out, prior, trainer, seeds)
    if summaries is None:
        statistics = fit.best_statistics()
    else:
        statistics = fit_summaries(summaries, training.x, fit.standard[0], seeds["summaries"])
    learnt_from, judged_on, value_scale = fit.examples(statistics)
    mixture = fit.posterior(learnt_from, judged_on, _DECAYS, fit.plan)
    log_factor = widening(mixture.flow, judged_on, seeds["widening"])
    density = Density(prior, fit.scale, statistics, value_scale, Conditional(mixture.flow.widened(log_factor)))
    snapshots = {step: replace(density, posterior=Conditional(flow)) for step, flow in mixture.snapshots.items()}

    power = 0.0
    if _can_reweight(density, training.x, failed_share):
        likelihood = fit.likelihood(density)
        power = _best_power(
            _gains(replace(density, reweighting=Reweighting(likelihood, 1.0)), held_out, seeds["judging"])
        )
        density.reweighting = Reweighting(likelihood, power) if power else None
    choices: dict[str, Any] = {
        "statistics": statistics.name,
        "weight_decay": mixture.weight_decay,
        "widening": round(float(np.exp(log_factor)), 2),
        "reweighting": power,
    }
    if statistics.columns is not None:
        choices["columns"] = statistics.columns.tolist()
    return Fitted(density, mixture.history.frame(mixture.replica), mixture.history.step, choices, snapshots)
