"""`python -m scripts.compare.sampler [NAME ...]`: the default sampler on a held-out quarter, beside its peers.

A name is a table, a table of histories, or one of the checks of `scripts.compare.sharing`.
Each figure is the mean of three seeds. `--peer` gives mostlyai-engine fewer, since it takes ten times as long.
"""

import argparse
import importlib.util
import time
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from sklearn.metrics import r2_score
from sklearn.model_selection import train_test_split

from rgm_sdrl import RGMSampler, Trainer
from rgm_sdrl.metrics.prediction import boosted_trees
from rgm_sdrl.metrics.samples import SAMPLES, detector_auc
from scripts.compare import histories, sharing
from scripts.compare.tables import load_table, print_means, tables

TUNED = "taxis Computers meats cancer penguins adult housing abalone sonar"
#: No default was chosen on these.
UNTUNED = "HI attrition hpc_data wage2"
SEEDS = 3
_IMPUTED_ROWS = 300
_IMPUTED_COLUMNS = 3
_FEWEST_VALUES_TO_IMPUTE = 10
#: The columns of the output, with their formats.
COLUMNS = {
    **dict.fromkeys(["Detector", "on the columns alone", "Copula's detector", "Trained on samples"], ".3f"),
    **dict.fromkeys(["Nearer to training", "Copied values", "Excess copied rows", "Broken rules"], ".3f"),
    **dict.fromkeys(["Imputed R²", "that of trees"], ".3f"),
    "CPU seconds": ".1f",
}


def _judged(sampler: RGMSampler, samples: pd.DataFrame, held_out: pd.DataFrame, target: str) -> list[float]:
    """Both sides are read by our model, and so have their rare levels pooled alike."""
    report = sampler.report(held_out, target, samples=samples)
    encoding = sampler.encoding_
    plain = detector_auc(encoding.numbers(samples), encoding.numbers(held_out)[:SAMPLES], encoding.schema.text)
    detector, *others = report["sampler"].loc[:"broken_rules"]
    return [detector, plain, report.at["detector_auc", "copula"], *others]


def _imputed(sampler: RGMSampler, training: pd.DataFrame, held_out: pd.DataFrame) -> list[float]:
    """The mean R² of the first, middle and last column of numbers, each emptied in turn; and that of trees."""
    columns = training.select_dtypes("number").loc[:, lambda frame: frame.nunique() >= _FEWEST_VALUES_TO_IMPUTE].columns
    encoding = sampler.encoding_
    scores = []
    for name in columns[np.unique(np.linspace(0, len(columns) - 1, _IMPUTED_COLUMNS).astype(int))]:
        rows = held_out.dropna(subset=name)[:_IMPUTED_ROWS]
        known = training.dropna(subset=name)
        others = training.columns != name
        x, new = (encoding.numbers(part)[:, others] for part in (known, rows))
        by_trees = boosted_trees(x, known[[name]].to_numpy(float), new, 0, encoding.schema.text[others])
        by_sampler = sampler.impute(rows.assign(**{name: np.nan}))[name]
        scores.append([r2_score(rows[name], by_sampler), r2_score(rows[name], by_trees)])
    return np.mean(scores, 0).tolist()


def measure(frame: pd.DataFrame, target: str, seed: int, impute: bool = True) -> list[float]:
    training, held_out = train_test_split(frame, random_state=seed)
    start = time.process_time()
    sampler = RGMSampler(random_state=seed).fit(training)
    seconds = time.process_time() - start
    imputed = _imputed(sampler, training, held_out) if impute else [np.nan, np.nan]
    return [*_judged(sampler, sampler.sample(SAMPLES, 0), held_out, target), *imputed, seconds]


def measure_peer(frame: pd.DataFrame, target: str, seed: int) -> list[float]:
    """mostlyai-engine's TabularARGN, at its defaults and to its own end."""
    from mostlyai.engine import TabularARGN

    training, held_out = train_test_split(frame, random_state=seed)
    start = time.process_time()
    peer = TabularARGN(random_state=seed, verbose=0).fit(training.reset_index(drop=True))
    seconds = time.process_time() - start
    judge = RGMSampler(trainer=Trainer(steps=1)).fit(training)  # for its columns and rules alone
    return [*_judged(judge, peer.sample(SAMPLES), held_out, target), np.nan, np.nan, seconds]


def compare(names: list[str], seeds: int, peer_seeds: int) -> None:
    has_peer = importlib.util.find_spec("mostlyai") is not None
    if not has_peer:
        print("mostlyai-engine is not installed, and is left out.\n")
    for label, frame, target in tables(names, list(COLUMNS)):
        if seeds:
            print_means(label, [measure(frame, target, seed) for seed in range(seeds)], list(COLUMNS.values()))
        if has_peer and peer_seeds:
            scores = [measure_peer(frame, target, seed) for seed in range(peer_seeds)]
            print_means("... mostlyai-engine", scores, list(COLUMNS.values()))


def _detected(name: str, seed: int) -> float:
    training, held_out = train_test_split(load_table(name)[0], random_state=seed)
    sampler = RGMSampler(random_state=seed).fit(training)
    numbers = sampler.encoding_.numbers
    return detector_auc(numbers(sampler.sample(SAMPLES, 0)), numbers(held_out), sampler.encoding_.schema.text)


def ablation_cases() -> dict[str, Callable[[int], float]]:
    """Each loss is a detector's AUC, or a share by which samples go wrong."""
    cases: dict[str, Callable[[int], float]] = {name: partial(_detected, name) for name in ("cancer", "penguins")}
    for name in ("psid", "visits"):
        cases[name] = partial(histories.detected, name)
    return cases | sharing.ABLATION_CASES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=[*f"{TUNED} {UNTUNED}".split(), *histories.PANELS, *sharing.CHECKS])
    parser.add_argument("--seeds", type=int, default=SEEDS)
    parser.add_argument("--peer", type=int, default=1, help="its number of seeds")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    names = options.names
    if single_rows := [name for name in names if name not in histories.PANELS and name not in sharing.CHECKS]:
        compare(single_rows, options.seeds, options.peer)
    if panels := [name for name in names if name in histories.PANELS]:
        print()
        histories.compare(panels, options.seeds)
    for name in filter(sharing.CHECKS.__contains__, names):
        print()
        sharing.CHECKS[name](options.seeds)


if __name__ == "__main__":
    main()
