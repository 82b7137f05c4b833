"""Simulations: a posterior, its calibration, and its distance from any reference posteriors."""

from typing import Any

import numpy as np

from rgm_sdrl.datasets.records import Labelled
from rgm_sdrl.datasets.simulations import OBSERVATIONS, Simulated
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.messages import optional
from rgm_sdrl.experiments.tasks.base import Outcome
from rgm_sdrl.inference.calibration import JOINT, MOST_SIMULATIONS
from rgm_sdrl.inference.posterior import PLOTTED_SAMPLES, Posterior
from rgm_sdrl.inference.summaries import check_can_save
from rgm_sdrl.metrics.two_sample import quick_c2st, sbibm_c2st
from rgm_sdrl.rows import take

#: A weighted posterior takes thousands of draws for each test simulation, so it is scored on at most this many.
_MOST_WEIGHTED_TESTS = 150
_PUBLISHED_SAMPLES = 10_000


class Inference:
    def __init__(self, estimator: Posterior, data: Labelled) -> None:
        if data.y is None:
            raise InputError("method=posterior needs the parameters' columns, as in 'dataset.target=[beta,gamma]'")
        check_can_save(estimator.summaries)
        if isinstance(data, Simulated) and estimator.prior is None and estimator.bounds is None:
            estimator.set_params(prior=data.prior)
        self.model = estimator
        self.data = data
        self.x, self.theta, self.x_test, self.theta_test = data.splits()[0]
        self.training_rows = len(self.x)

    def fit(self) -> Any:
        return self.model.fit(self.theta, self.x)

    def evaluate(self) -> Outcome:
        model = self.model
        rows = np.flatnonzero(np.isfinite(np.asarray(self.x_test, float).reshape(len(self.x_test), -1)).all(1))
        tested = rows[: _MOST_WEIGHTED_TESTS if model.density_.is_weighted else MOST_SIMULATIONS]
        theta, x = (np.asarray(take(part, tested), float) for part in (self.theta_test, self.x_test))
        outcome = Outcome({"log_prob": model.score(theta, x), "failed_simulations": model.n_failed_})
        if len(tested) < len(rows):
            outcome.remarks.append(f"scored on {len(tested):,} of the {len(rows):,} test simulations")
        with optional("The calibration"):
            outcome.metrics |= model.calibration(theta, x).loc[JOINT].to_dict()
        outcome.arrays["parameters"] = np.array(model.theta_layout_.labels, str)
        if isinstance(self.data, Simulated) and self.data.c2st != "none":
            observed = self.data.observations[0]
            self._compare_with_references(self.data, outcome)
        else:
            observed = x[0]
            outcome.arrays["posterior"] = np.asarray(model.sample(PLOTTED_SAMPLES, observed, random_state=0))
            outcome.arrays["truth"] = np.atleast_1d(theta[0])
        if model.snapshots_:
            outcome.arrays["snapshot_steps"] = np.array(list(model.snapshots_))
            outcome.arrays["snapshot_posteriors"] = np.array(
                [each.sample(PLOTTED_SAMPLES, observed, random_state=0) for each in model.snapshots_.values()]
            )
        return outcome

    def _compare_with_references(self, data: Simulated, outcome: Outcome) -> None:
        name, c2st = ("c2st", sbibm_c2st) if data.c2st == "sbibm" else ("quick_c2st", quick_c2st)
        samples = [self.model.sample(data.references.shape[1], x, random_state=0) for x in data.observations]
        outcome.metrics[name] = float(np.mean(list(map(c2st, samples, data.references))))
        outcome.arrays |= {"posterior": samples[0][:PLOTTED_SAMPLES], "reference": data.references[0, :PLOTTED_SAMPLES]}
        if len(samples[0]) < _PUBLISHED_SAMPLES:
            outcome.caveats.append(
                f"C2ST on {len(samples[0]):,} samples, where the benchmark has {_PUBLISHED_SAMPLES:,}"
            )
        if len(samples) < OBSERVATIONS:
            outcome.caveats.append(f"C2ST on {len(samples)} of the benchmark's {OBSERVATIONS} observations")
