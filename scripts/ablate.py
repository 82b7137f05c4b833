"""`python -m scripts.ablate [JOB ...]`: leaves out each optional step in turn, and prints the loss and the time saved.

A step is optional where the source asks `in_use`. The cases are those of the comparisons: each module of
`scripts.compare` has `ablation_cases`, whose values take a seed, fit at the defaults, and give a held-out loss.
"""

import argparse
import time
import warnings
from collections.abc import Callable, Collection, Iterator, Mapping
from importlib import import_module
from typing import NamedTuple

import pandas as pd

from rgm_sdrl.validation.ablation import without
from rgm_sdrl.validation.compare import standard_error

JOBS = ("sdrl", "sampler", "aligner", "posterior")
Case = Callable[[int], float]


class Trial(NamedTuple):
    loss: float
    seconds: float
    reached: set[str]


def _trial(case: Case, seed: int, *left_out: str) -> Trial:
    start = time.process_time()
    with without(*left_out) as ablation:
        loss = case(seed)
    return Trial(loss, time.process_time() - start, ablation.reached)


def changes(cases: Mapping[str, Case], seeds: int, steps: Collection[str] = ()) -> pd.DataFrame:
    """A row for each step, case and seed. A case is fitted again only without the steps that it came to."""
    rows = []
    for name, case in cases.items():
        for seed in range(seeds):
            whole = _trial(case, seed)
            for step in sorted(whole.reached.intersection(steps or whole.reached)):
                less = _trial(case, seed, step)
                rows.append((step, name, less.loss - whole.loss, whole.seconds, less.seconds))
    return pd.DataFrame(rows, columns=["step", "case", "rise", "seconds with", "seconds without"])


def summary(found: pd.DataFrame) -> Iterator[str]:
    """A Markdown table. The loss rises where a step earns something."""
    yield "| Left out | Cases | Mean rise of the loss | Greatest rise | Greatest fall | Time saved |"
    yield "|---" * 6 + "|"
    for step, rows in found.groupby("step"):
        by_case = rows.groupby("case")["rise"].mean()
        mean = f"{rows['rise'].mean():+.3f} ± {standard_error(rows['rise']):.3f}"
        extremes = (f"{by_case[name]:+.3f} ({name})" for name in (by_case.idxmax(), by_case.idxmin()))
        saved = 1 - rows["seconds without"].sum() / rows["seconds with"].sum()
        yield f"| {step} | {len(by_case)} | {mean} | {' | '.join(extremes)} | {saved:.0%} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=JOBS, help=", ".join(JOBS))
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--cases", nargs="+", default=(), help="only these")
    parser.add_argument("--steps", nargs="+", default=(), help="only these")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for job in options.jobs:
        cases = import_module(f"scripts.compare.{job}").ablation_cases()
        chosen = {name: case for name, case in cases.items() if name in (options.cases or cases)}
        print(f"## {job}\n", *summary(changes(chosen, options.seeds, options.steps)), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
