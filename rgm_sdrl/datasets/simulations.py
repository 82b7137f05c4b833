"""The benchmark's tasks as data sets: simulations, and sbibm's observations with their reference posteriors."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.datasets.downloads import Download, data_folder, ensure_files
from rgm_sdrl.datasets.records import Labelled
from rgm_sdrl.datasets.simulators import BENCHMARKS
from rgm_sdrl.errors import check_choice, check_count
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.networks.base import seeded

_SBIBM = "https://raw.githubusercontent.com/sbi-benchmark/sbibm/f0bc44039e6b7e095c18d4e9e64819d75be76587/sbibm/tasks"
OBSERVATIONS = 10
_FEWEST_SAMPLES = 20
_REFERENCE = "reference_posterior_samples.csv.bz2"


@dataclass(kw_only=True)
class Simulated(Labelled):
    """Simulations, with theta as y."""

    prior: Any
    #: `[observations, values]`, and for each the samples of its true posterior.
    observations: np.ndarray
    references: np.ndarray
    #: Which classifier compares samples with those: "quick", "sbibm" or "none".
    c2st: str


def references(name: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The first few of sbibm's observations, and their reference samples. A prepared npz saves the download."""
    prepared = data_folder() / "inference" / f"{name}.npz"
    if prepared.is_file():
        arrays = load_arrays(prepared)
        if count <= len(arrays["observations"]):
            return arrays["observations"][:count].astype(float), arrays["reference"][:count].astype(float)
    task = BENCHMARKS[name]
    observations = []
    samples = []
    for number in range(1, count + 1):
        folder = f"sbibm/{task.folder}/{number}"
        source = f"{_SBIBM}/{task.folder}/files/num_observation_{number}"
        ensure_files(
            data_folder(), folder, [Download([f"{source}/{file}"], [file]) for file in (task.observation, _REFERENCE)]
        )
        observations.append(pd.read_csv(data_folder() / folder / task.observation).to_numpy(float)[0])
        samples.append(pd.read_csv(data_folder() / folder / _REFERENCE).to_numpy(float))
    return np.array(observations), np.array(samples)


def simulations(name: str, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """theta from the task's prior, and x."""
    task = BENCHMARKS[name]
    with seeded(seed):
        theta = task.prior().sample((count,)).double().numpy()
    return theta, task.simulator(theta, np.random.default_rng(seed))


def benchmark(
    name: str,
    n: int = 10_000,
    n_test: int = 1000,
    observations: int = 3,
    c2st: str = "quick",
    samples: int = 10_000,
    seed: int = 0,
) -> Simulated:
    check_choice("dataset.name", name, BENCHMARKS)
    check_choice("dataset.c2st", c2st, ("quick", "sbibm", "none"))
    check_choice("dataset.observations", observations, range(1, OBSERVATIONS + 1))
    theta, x = simulations(name, check_count("dataset.n", n) + check_count("dataset.n_test", n_test), seed)
    observed, reference = (np.zeros((0, 0)), np.zeros((0, 0))) if c2st == "none" else references(name, observations)
    return Simulated(
        x=x[:n],
        y=theta[:n],
        x_test=x[n:],
        y_test=theta[n:],
        prior=BENCHMARKS[name].prior(),
        observations=observed,
        references=reference[:, : check_count("dataset.samples", samples, _FEWEST_SAMPLES)],
        c2st=c2st,
        source="simulated",
    )
