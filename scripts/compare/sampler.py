"""`python -m scripts.compare.sampler [TABLE ...]`: the default sampler's report on a held-out quarter; three seeds."""

import sys
import time
import warnings

import pandas as pd
from sklearn.model_selection import train_test_split

from rgm_sdrl import RGMSampler
from scripts.compare.tables import print_means, tables

TABLES = "abalone housing adult penguins Computers credit_data mlc_churn cancer meats"


def measure(frame: pd.DataFrame, target: str, seed: int) -> list[float]:
    (training, held_out), start = train_test_split(frame, random_state=seed), time.process_time()
    sampler = RGMSampler(random_state=seed).fit(training)
    seconds = time.process_time() - start
    return [*sampler.report(held_out, target).to_numpy().ravel()[:5], sampler.n_steps_, seconds]


def main() -> None:
    warnings.simplefilter("ignore")
    columns = ["Detector AUC", "copula", "Trained on samples", "copula", "Nearer to training", "Steps", "CPU seconds"]
    for label, frame, target in tables(sys.argv[1:] or TABLES.split(), columns):
        print_means(label, [measure(frame, target, seed) for seed in range(3)], [".3f"] * 5 + [",.0f", ".1f"])


if __name__ == "__main__":
    main()
