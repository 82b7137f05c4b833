"""Numbers that a table derives from runs. Each takes the cell's run, and all the runs of its target."""

import math
from collections.abc import Callable
from typing import Any

from rgm_sdrl.experiments.store import Run
from rgm_sdrl.experiments.variants import Runs

#: The arrays of a run that these functions read. A recorded run keeps no others.
TABULATED_ARRAYS = ("products",)


def fit_seconds(run: Run, runs: Runs) -> float:
    return run.result["fit_seconds"]


def root_ratio(run: Run, runs: Runs, metric: str, bound: str) -> float | None:
    """The square root of a metric over GW^2, or over one of its bounds, on the same data set."""
    bounds = runs.finished({"method": "gw", "dataset": run.config["choices"]["dataset"]})
    values = [value for other in bounds if (value := other.metrics.get(bound))]
    return math.sqrt(run.metrics[metric] * len(values) / sum(values)) if values else None


def times_root_n(run: Run, runs: Runs, metric: str) -> float:
    """Level over n, if the metric falls as one over the root of n."""
    return run.metrics[metric] * math.sqrt(run.config["dataset"]["n"])


def product_entry(run: Run, runs: Runs, product: int, entry: Any) -> float:
    """An entry of FF', BSB' or FB in the Gaussian experiment."""
    return float(run.arrays["products"][product][tuple(entry)])


DERIVED: dict[str, Callable[..., float | None]] = {
    function.__name__: function for function in (fit_seconds, root_ratio, times_root_n, product_entry)
}
