"""sbi's neural posterior estimation at its defaults, and to its own end: in one round (NPE), or in several (SNPE-C)."""

import contextlib
import io
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch import distributions

from rgm_sdrl.datasets.simulations import Simulated
from rgm_sdrl.inference.rounds import round_sizes
from scripts.compare.posterior_problems import Problem

#: From a number of samples and an x to the samples.
Sampler = Callable[[int, np.ndarray], np.ndarray]


@contextlib.contextmanager
def _quietly(seed: int) -> Iterator[None]:
    torch.manual_seed(seed)
    with tempfile.TemporaryDirectory() as logs, contextlib.chdir(logs), contextlib.redirect_stdout(io.StringIO()):
        yield


def _sampler(posterior: Any) -> Sampler:
    return lambda count, x: posterior.sample(
        (count,), torch.tensor(x).float().ravel(), show_progress_bars=False
    ).numpy()


def amortized(data: Simulated, flow: str, seed: int) -> Sampler:
    from sbi.inference import NPE

    # sbi wants one distribution over all the parameters, in float32.
    prior = data.prior
    if prior.event_shape:
        prior = distributions.MultivariateNormal(prior.loc.float(), scale_tril=prior.scale_tril.float())
    else:
        prior = distributions.Independent(prior, 1)
    with _quietly(seed):
        inference = NPE(prior, density_estimator=flow, show_progress_bars=False)
        inference.append_simulations(torch.tensor(data.y).float(), torch.tensor(data.x).float()).train()
    return _sampler(inference.build_posterior())


def sequential(problem: Problem, count: int, seed: int) -> Sampler:
    """In our rounds' sizes. It gets the parameters on the scale where the prior is standard normal, which helps it."""
    from sbi.inference import NPE

    width = len(problem.truth)
    proposal: Any = distributions.MultivariateNormal(torch.zeros(width), torch.eye(width))
    rng = np.random.default_rng(seed)
    with _quietly(seed):
        inference = NPE(proposal, show_progress_bars=False)
        for number, size in enumerate(round_sizes(count)):
            normal = proposal.sample((size,), show_progress_bars=False) if number else proposal.sample((size,))
            x = problem.simulate(problem.theta_of(normal.double().numpy()), rng)
            inference.append_simulations(normal, torch.tensor(x).float().flatten(1), proposal).train()
            proposal = inference.build_posterior().set_default_x(torch.tensor(problem.observed).float().ravel())
    return lambda samples, x: problem.theta_of(_sampler(proposal)(samples, x).astype(float))
