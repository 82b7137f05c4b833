"""Time and peak memory at 1, 10 and 100 times the usual rows, at default settings; and start-up time."""

import subprocess
import sys
from collections.abc import Iterator

import numpy as np

from rgm_sdrl import SDRL, RGMAligner, RGMSampler, Trainer
from scripts.bench.alignment import foscttm, skewed_pair
from scripts.bench.timing import duration, in_fresh_process, step_times, timed


def measure(name: str, rows: int) -> tuple[list[float], str]:
    options = {"trainer": Trainer(device="cpu"), "random_state": 0}
    (x, y), (x_new, y_new) = skewed_pair(rows), skewed_pair(rows, seed=1)
    if name == "RGMAligner":
        fit, aligner = timed(lambda: RGMAligner(**options).fit(x, skewed_pair(rows, seed=2)[1]))  # type: ignore[arg-type]
        transform, mapped = timed(lambda: (aligner.transform(x_new), aligner.inverse_transform(y_new)))
        evaluate, (_, score) = timed(lambda: (aligner.evaluate(x_new, y_new), foscttm(x_new, y_new, *mapped)))
        return [fit, transform, evaluate], f"FOSCTTM {score:.5f}"
    model = SDRL(**options) if name == "SDRL" else RGMSampler(3, **options)  # type: ignore[arg-type]
    fit, transform = timed(lambda: model.fit(y, np.sin(x[:, 0])))[0], timed(lambda: model.transform(y_new))[0]
    evaluate, score = timed(lambda: model.score(y_new, np.sin(x_new[:, 0])))
    return [fit, transform, evaluate], f"score {score:.3f}"


def scaling(device: str) -> Iterator[str]:
    yield "\n| Estimator | Rows | Fit | Transform | Evaluate | Peak memory | On new rows |\n" + "|---" * 7 + "|"
    for name in ("RGMAligner", "RGMSampler", "SDRL"):
        for rows in (1000, 10_000, 100_000):
            (times, quality), memory = in_fresh_process(__name__, f"measure({name!r}, {rows})")
            yield f"| {name} | {rows:,} | {' | '.join(map(duration, times))} | {memory:.2f} GB | {quality} |"


def startup(device: str) -> Iterator[str]:
    for words in (["--help"], ["method.lamm=3"], ["dataset=mnst"]):
        command = [sys.executable, "run.py", *words]
        (seconds,) = step_times(lambda: subprocess.run(command, capture_output=True), calls=1)  # noqa: B023
        yield f"| `rgm-sdrl {words[0]}` | | {duration(seconds)} | | | |"
