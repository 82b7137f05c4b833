"""`python -m scripts.compare.posterior [TASK ...]`: the default `Posterior` beside sbi's NPE, on the same simulations.

The score is the quick C2ST, as a mean over three observations and the seeds. sbi runs at its defaults, to its own end.
"""

import argparse
import contextlib
import io
import tempfile
import time
import warnings
from collections.abc import Callable

import numpy as np
import torch

from rgm_sdrl import Posterior
from rgm_sdrl.datasets.simulations import Simulated, benchmark
from rgm_sdrl.datasets.simulators import BENCHMARKS
from rgm_sdrl.inference.calibration import JOINT
from rgm_sdrl.metrics.two_sample import quick_c2st

_SAMPLES = 10_000
_CALIBRATION_SIMULATIONS = 500
#: The numbers of simulations, each with the tasks that get it.
_SETTINGS = {10_000: list(BENCHMARKS), 1000: ["two_moons", "slcp", "bernoulli_glm_raw"]}
_COLUMNS = [
    "Task",
    "Simulations",
    "Method",
    "Seeds",
    "C2ST",
    "CPU seconds to fit",
    "Coverage at 50%",
    "at 90%",
    "Chose",
]


def _c2st(data: Simulated, sample: Callable[[np.ndarray], np.ndarray]) -> float:
    return float(
        np.mean([quick_c2st(sample(x), reference) for x, reference in zip(data.observations, data.references)])
    )


def ours(data: Simulated, seed: int) -> tuple[list[float], str]:
    start = time.process_time()
    posterior = Posterior(data.prior, random_state=seed).fit(data.y, data.x)
    seconds = time.process_time() - start
    coverage = posterior.calibration(data.y_test, data.x_test).loc[JOINT, ["coverage_50", "coverage_90"]]
    choice = posterior.choices_["statistics"] + ", reweighted" * bool(posterior.choices_["reweighting"])
    return [_c2st(data, lambda x: posterior.sample(_SAMPLES, x, 0)), seconds, *coverage], choice


def peer(data: Simulated, seed: int, flow: str) -> tuple[list[float], str]:
    from sbi.inference import NPE

    # sbi wants one distribution over all the parameters, in float32.
    prior = data.prior
    if prior.event_shape:
        prior = torch.distributions.MultivariateNormal(prior.loc.float(), scale_tril=prior.scale_tril.float())
    else:
        prior = torch.distributions.Independent(prior, 1)
    torch.manual_seed(seed)
    with tempfile.TemporaryDirectory() as logs, contextlib.chdir(logs), contextlib.redirect_stdout(io.StringIO()):
        start = time.process_time()
        inference = NPE(prior, density_estimator=flow, show_progress_bars=False)
        inference.append_simulations(torch.tensor(data.y).float(), torch.tensor(data.x).float()).train()
        seconds = time.process_time() - start
    posterior = inference.build_posterior()

    def sample(x: np.ndarray) -> np.ndarray:
        return posterior.sample((_SAMPLES,), torch.tensor(x).float(), show_progress_bars=False).numpy()

    return [_c2st(data, sample), seconds, np.nan, np.nan], ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(BENCHMARKS))
    parser.add_argument("--simulations", type=int, help="one number for all tasks")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--peer", type=int, default=1, help="sbi's number of seeds")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    methods: dict[str, tuple[int, Callable[[Simulated, int], tuple[list[float], str]]]] = {
        "ours": (options.seeds, ours),
        "sbi, MAF": (options.peer, lambda data, seed: peer(data, seed, "maf")),
        "sbi, NSF": (options.peer, lambda data, seed: peer(data, seed, "nsf")),
    }
    print(f"| {' | '.join(_COLUMNS)} |\n" + "|---" * len(_COLUMNS) + "|")
    settings = {options.simulations: options.tasks} if options.simulations else _SETTINGS
    for count, task in [(count, task) for count, tasks in settings.items() for task in tasks if task in options.tasks]:
        for method, (seeds, run) in methods.items():
            if not seeds:
                continue
            runs = [run(benchmark(task, count, _CALIBRATION_SIMULATIONS, seed=seed), seed) for seed in range(seeds)]
            means = np.mean([scores for scores, _ in runs], 0)
            cells = "{:.3f} | {:.0f} | {:.2f} | {:.2f}".format(*means).replace("nan", "")
            choices = "; ".join(sorted({choice for _, choice in runs}))
            print(f"| {task} | {count:,} | {method} | {seeds} | {cells} | {choices} |", flush=True)


if __name__ == "__main__":
    main()
