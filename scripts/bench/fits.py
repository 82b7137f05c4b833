"""Whole default fits."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor

from rgm_sdrl import SDRL, RGMSampler
from scripts.bench.timing import Row


def _seconds_to_fit(model: Any, *data: np.ndarray) -> float:
    start = time.perf_counter()
    model.fit(*data)
    return time.perf_counter() - start


def _r_squared(model: Any, x: np.ndarray, y: np.ndarray) -> float:
    return 1 - np.mean((model.predict(x) - y) ** 2) / y.var()


def fits(device: str) -> Iterator[Row | str]:
    new_rows = make_friedman1(2000, noise=1, random_state=1)
    for rows in (500, 20_000):
        x, y = make_friedman1(rows, noise=1, random_state=0)
        ours, auto = SDRL(random_state=0), SDRL("auto", random_state=0)
        trees = HistGradientBoostingRegressor(random_state=0)
        our_seconds, auto_seconds, tree_seconds = (_seconds_to_fit(model, x, y) for model in (ours, auto, trees))
        quality = f"R² {_r_squared(ours, *new_rows):.3f} against {_r_squared(trees, *new_rows):.3f}"
        yield Row(f"SDRL's default fit, {rows:,} rows", "boosted trees", our_seconds, tree_seconds, quality)
        quality = f"R² {_r_squared(auto, *new_rows):.3f}"
        yield Row('The same, `n_components="auto"`', "one fit", auto_seconds, our_seconds, quality)

    table = np.column_stack(make_friedman1(500, noise=1, random_state=0))
    sampler = RGMSampler(random_state=0)
    seconds = _seconds_to_fit(sampler, table)
    detector = sampler.report(np.column_stack(new_rows)).loc["detector_auc"].iloc[0]
    yield f"| The sampler's default fit, 500 rows | | {seconds:.2f} s | | | detector AUC {detector:.3f} |"
