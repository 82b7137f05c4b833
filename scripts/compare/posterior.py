"""`python -m scripts.compare.posterior [TABLE ...]`: the default `Posterior` beside sbi, on as many simulations.

problems: at one observation under a vague prior, against the exact posterior, with rounds and without.
warned: whether a fit without rounds warns where it is far off, over many observations.
sbibm: one fit for three observations of each of the benchmark's tasks.
modes: rounds on the two of those tasks whose posteriors have several modes.
coverage: how often the intervals of rounds hold the truth, over 30 observations with a fit for each.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from rgm_sdrl import Posterior
from rgm_sdrl.datasets.simulations import Simulated, benchmark, simulations
from rgm_sdrl.datasets.simulators import BENCHMARKS
from rgm_sdrl.errors import FewSimulationsWarning, UnlikeSimulationsWarning
from rgm_sdrl.inference.calibration import JOINT
from rgm_sdrl.metrics.two_sample import quick_c2st
from scripts.compare import posterior_peer
from scripts.compare.posterior_peer import Sampler
from scripts.compare.posterior_problems import PROBLEMS, REFERENCE_SAMPLES, Problem

T = TypeVar("T")
Row = Sequence[Any]
_SIMULATIONS = 10_000
_TEST_SIMULATIONS = 200
_OBSERVATIONS = 30
#: In true deviations.
_FAR_OFF = 3
#: The benchmark's tasks that also get a tenth of the simulations.
_WITH_FEW = ("two_moons", "slcp", "bernoulli_glm_raw")
#: Numbers whose signs tell a task's modes apart.
_MODES: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "two_moons": lambda theta: theta.sum(1, keepdims=True),
    "slcp": lambda theta: theta[:, 2:4],
}


def _timed(fit: Callable[[], T]) -> tuple[T, float]:
    start = time.process_time()
    return fit(), time.process_time() - start


def _sampler(posterior: Posterior) -> Sampler:
    return lambda count, x: np.asarray(posterior.sample(count, x, 0))


def _ours(problem: Problem, observed: np.ndarray | None, count: int, seed: int) -> Sampler:
    posterior = Posterior(problem.prior, trials=problem.trials, random_state=seed)
    return _sampler(posterior.fit_simulator(problem.simulate, count, observed=observed, vectorized=True))


def _judged(sample: Sampler, x: np.ndarray, reference: np.ndarray) -> tuple[np.ndarray, float, bool]:
    """The samples, their worst mean's error in true deviations, and whether they came with a warning."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        samples = sample(REFERENCE_SAMPLES, x)
    errors = np.abs(samples.mean(0) - reference.mean(0)) / reference.std(0)
    return (
        samples,
        errors.max(),
        any(each.category in (FewSimulationsWarning, UnlikeSimulationsWarning) for each in caught),
    )


def _against(reference: np.ndarray, observed: np.ndarray, fit: Callable[[], Sampler]) -> list[float]:
    sample, seconds = _timed(fit)
    samples, error, has_warned = _judged(sample, observed, reference)
    widths = samples.std(0) / reference.std(0)
    return [error, widths.min(), widths.max(), quick_c2st(samples, reference), seconds, has_warned]


def problems(options: argparse.Namespace) -> Iterator[Row]:
    yield "Problem", "Method", "Seeds", "Worst mean, in true deviations", "Widths", "C2ST", "CPU seconds", "Warned"
    count = options.simulations or _SIMULATIONS
    for name in [name for name in PROBLEMS if name in (options.only or PROBLEMS)]:
        problem = PROBLEMS[name]
        observed = problem.observed
        reference = problem.reference(observed)
        methods = {
            "ours, in rounds": (options.seeds, partial(_ours, problem, observed)),
            "ours, one round": (options.one_round, partial(_ours, problem, None)),
            "sbi, SNPE-C": (options.peer, partial(posterior_peer.sequential, problem)),
        }
        for method, (seeds, fit) in methods.items():
            if runs := [_against(reference, observed, partial(fit, count, seed)) for seed in range(seeds)]:
                error, least, most, c2st, seconds, warned = np.median(runs, axis=0)
                cells = f"{error:.2f}", f"{least:.2f} to {most:.2f}", f"{c2st:.2f}", f"{seconds:.0f}"
                yield name, method, seeds, *cells, "yes" if warned else ""


def warned(options: argparse.Namespace) -> Iterator[Row]:
    """With few simulations, so that some posteriors are far off."""
    yield "Problem", "Observations", "Far off", "Of those, warned", "Others that warned", "Worst without a warning"
    for name in [name for name in PROBLEMS if name in (options.only or PROBLEMS)]:
        problem = PROBLEMS[name]
        sample = _ours(problem, None, options.simulations or _SIMULATIONS // 10, seed=0)
        observations = [problem.observed, *problem.simulations(_OBSERVATIONS // 3 - 1, seed=1)[1]]
        errors, warns = map(np.array, zip(*(_judged(sample, x, problem.reference(x))[1:] for x in observations)))
        is_off = errors > _FAR_OFF
        counts = is_off.sum(), warns[is_off].sum(), warns[~is_off].sum()
        yield name, len(observations), *counts, f"{errors[~warns].max(initial=0):.1f}"


def _c2st(data: Simulated, sample: Sampler) -> float:
    return float(
        np.mean([quick_c2st(sample(len(true), x), true) for x, true in zip(data.observations, data.references)])
    )


def _ours_on_task(data: Simulated, seed: int) -> tuple[list[float], str]:
    posterior, seconds = _timed(lambda: Posterior(data.prior, random_state=seed).fit(data.y, data.x))
    coverage = posterior.calibration(data.y_test, data.x_test).at[JOINT, "coverage_90"]
    choice = posterior.choices_["statistics"] + ", reweighted" * bool(posterior.choices_["reweighting"])
    return [_c2st(data, _sampler(posterior)), seconds, coverage], choice


def _peer_on_task(flow: str, data: Simulated, seed: int) -> tuple[list[float], str]:
    sample, seconds = _timed(partial(posterior_peer.amortized, data, flow, seed))
    return [_c2st(data, sample), seconds, np.nan], ""


def sbibm(options: argparse.Namespace) -> Iterator[Row]:
    yield "Task", "Simulations", "Method", "Seeds", "C2ST", "CPU seconds", "Coverage at 90%", "Chose"
    methods: dict[str, tuple[int, Callable[[Simulated, int], tuple[list[float], str]]]] = {
        "ours": (options.seeds, _ours_on_task),
        "sbi, MAF": (options.peer, partial(_peer_on_task, "maf")),
        "sbi, NSF": (options.peer, partial(_peer_on_task, "nsf")),
    }
    cases = [(task, options.simulations or _SIMULATIONS) for task in BENCHMARKS]
    cases += [] if options.simulations else [(task, _SIMULATIONS // 10) for task in _WITH_FEW]
    for task, count in [case for case in cases if case[0] in (options.only or BENCHMARKS)]:
        for method, (seeds, run) in methods.items():
            if runs := [run(benchmark(task, count, _TEST_SIMULATIONS, seed=seed), seed) for seed in range(seeds)]:
                c2st, seconds, coverage = np.mean([scores for scores, _ in runs], 0)
                cells = f"{c2st:.3f}", f"{seconds:.0f}", f"{coverage:.2f}".replace("nan", "")
                yield task, f"{count:,}", method, seeds, *cells, "; ".join(sorted({choice for _, choice in runs}))


def modes(options: argparse.Namespace) -> Iterator[Row]:
    yield "Task, first observation", "Seed", "C2ST", "Share of each mode", "CPU seconds"
    for task in [task for task in _MODES if task in (options.only or _MODES)]:
        data = benchmark(task, 1, 1, observations=1)
        observed, reference = data.observations[0], data.references[0]
        for seed in range(options.seeds):
            fit = partial(Posterior(data.prior, random_state=seed).fit_simulator, observed=observed, vectorized=True)
            posterior, seconds = _timed(partial(fit, BENCHMARKS[task].simulator, options.simulations or _SIMULATIONS))
            samples = _sampler(posterior)(len(reference), observed)
            counts = np.unique(_MODES[task](samples) > 0, axis=0, return_counts=True)[1]
            shares = ", ".join(f"{share:.2f}" for share in counts / len(samples))
            yield task, seed, f"{quick_c2st(samples, reference):.3f}", shares, f"{seconds:.0f}"


def coverage(options: argparse.Namespace) -> Iterator[Row]:
    yield "Problem", "Simulations", "Observations", "Parameter", "Coverage at 50%", "at 90%"
    problem = PROBLEMS["decay"]
    count = options.simulations or _SIMULATIONS
    ranks = []
    for seed, (truth, x) in enumerate(zip(*problem.simulations(_OBSERVATIONS, seed=1))):
        ranks.append(np.mean(_ours(problem, x, count, seed)(REFERENCE_SAMPLES, x) < truth, axis=0))
    for name, levels in zip(problem.prior, np.abs(2 * np.transpose(ranks) - 1)):
        yield "decay", f"{count:,}", _OBSERVATIONS, name, *(f"{np.mean(levels < level):.2f}" for level in (0.5, 0.9))


def _held_out_loss(name: str, seed: int, count: int = 1000) -> float:
    """The negative log density for each parameter, plus what the joint 90% regions lack in coverage."""
    if name in PROBLEMS:
        prior, (theta, x) = PROBLEMS[name].prior, PROBLEMS[name].simulations(count + _TEST_SIMULATIONS, seed)
    else:
        prior, (theta, x) = BENCHMARKS[name].prior(), simulations(name, count + _TEST_SIMULATIONS, seed)
    posterior = Posterior(prior, random_state=seed).fit(theta[:count], x[:count])
    shortfall = 0.9 - posterior.calibration(theta[count:], x[count:]).at[JOINT, "coverage_90"]
    return max(shortfall, 0) - posterior.score(theta[count:], x[count:]) / theta.shape[1]


def ablation_cases() -> dict[str, Callable[[int], float]]:
    """A curve, a hierarchy, a long series, heavy tails with many trials, several modes, and wide binary data."""
    names = "dose_response", "clinics", "regimes", "lighthouse", "slcp", "bernoulli_glm_raw"
    return {name: partial(_held_out_loss, name) for name in names}


def main() -> None:
    tables = {table.__name__: table for table in (problems, warned, sbibm, modes, coverage)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("tables", nargs="*", default=list(tables))
    parser.add_argument("--only", nargs="+", help="these problems or tasks")
    parser.add_argument("--simulations", type=int, help="one number for all")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--one-round", type=int, default=1, help="the number of seeds of the problems without rounds")
    parser.add_argument("--peer", type=int, default=1, help="sbi's number of seeds")
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"{min(unknown)} is not one of {', '.join(tables)}; choose problems and tasks with --only")
    warnings.simplefilter("ignore")
    for name in options.tables:
        for number, row in enumerate(tables[name](options)):
            print(f"| {' | '.join(map(str, row))} |" + ("\n" + "|---" * len(row) + "|") * (number == 0), flush=True)
        print()


if __name__ == "__main__":
    main()
