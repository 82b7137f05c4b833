"""The steps of the table flow and of the posterior, and sampling a table."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from rgm_sdrl import Posterior, RGMSampler, Trainer
from rgm_sdrl.datasets.downloads import data_folder
from rgm_sdrl.datasets.simulations import benchmark
from rgm_sdrl.training.context import one_thread
from scripts.bench.products import products_of
from scripts.bench.timing import OurStep, Row, step_times

_SAMPLES = 200_000


def _table(name: str) -> pd.DataFrame:
    return pd.read_csv(data_folder() / "tables" / f"{name}.csv")


def _fit_sampler(table: str, trainer: Trainer) -> None:
    RGMSampler(trainer=trainer, random_state=0).fit(_table(table))


def _fit_posterior(task: str, trainer: Trainer) -> None:
    data = benchmark(task, c2st="none")
    Posterior(data.prior, trainer=trainer, random_state=0).fit(data.y, data.x)


def _steps(work: str, fit: Callable[[Trainer], None], device: str, compiled: bool) -> Iterator[Row]:
    eager = OurStep(lambda: fit(Trainer(device=device, compile=False)))
    steps = {work: eager}
    if compiled:
        steps[f"{work}, `compile=true`"] = OurStep(lambda: fit(Trainer(device=device, compile=True)))
    with one_thread():
        products, *ours = step_times(products_of(eager.eager_step), *steps.values(), calls=30)
    for (name, step), seconds in zip(steps.items(), ours):
        remark = "" if step is eager else f"{step.setup_seconds:.0f} s to compile"
        yield Row(name, "its matrix products alone", seconds, products, remark)


def flow_steps(device: str) -> Iterator[Row]:
    """Compiling takes longer than a default fit, so it is shown for one of each."""
    for table in ("adult", "housing", "taxis"):
        yield from _steps(f"Table flow's step, {table}", partial(_fit_sampler, table), device, table == "taxis")
    for task in ("slcp", "gaussian_linear_uniform", "two_moons"):
        yield from _steps(f"Posterior's step, {task}", partial(_fit_posterior, task), device, task == "two_moons")


def sampling(device: str) -> Iterator[Row]:
    sampler = RGMSampler(trainer=Trainer(device="cpu"), random_state=0).fit(_table("adult"))
    samples = sampler.sample(_SAMPLES)
    with tempfile.TemporaryDirectory() as folder:
        write = partial(samples.to_csv, Path(folder) / "samples.csv", index=False)
        ours, theirs = step_times(lambda: sampler.sample(_SAMPLES), write, calls=1, rounds=3)
    yield Row(f"Sampling {_SAMPLES:,} rows of Adult", "pandas writing them as CSV", ours, theirs)
