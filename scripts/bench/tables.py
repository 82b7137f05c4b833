"""Reading large tables beside pandas, and whole commands."""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import make_friedman1

from rgm_sdrl import SDRL, SIR
from rgm_sdrl.cli import run
from rgm_sdrl.datasets.user import table
from scripts.bench.timing import Row, duration, in_fresh_process, memory_now, step_times, timed


def write_rows(path: Path, rows: int, columns: int) -> None:
    """Counts if it is wide, as genes are, and otherwise fractions. The last column, y, depends on a few others."""
    rng = np.random.default_rng(0)
    x = rng.poisson(2, (rows, columns - 1)) if columns > rows else rng.normal(size=(rows, columns - 1)).round(6)
    frame = pd.DataFrame(x).add_prefix("g")
    frame.assign(y=(x[:, :3].sum(1) + rng.normal(size=rows)).round(4)).to_csv(path, index=False)


def read(path: str, ours: bool) -> tuple[float, float]:
    """The seconds, and the memory that the libraries took before."""
    before = memory_now()
    return timed(lambda: table(path, "y") if ours else pd.read_csv(path))[0], before


def command(*words: str) -> float:
    with contextlib.redirect_stdout(io.StringIO()):
        seconds, status = timed(lambda: run(list(words)))
    assert status == 0
    return seconds


def reading(device: str) -> Iterator[Row | str]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "rows.csv"
        for shape in ((1_000_000, 11), (200, 20_000)):
            write_rows(path, *shape)
            sides = [in_fresh_process(__name__, f"read({str(path)!r}, {ours})") for ours in (True, False)]
            memory = " against ".join(f"{1000 * (peak - before):.0f} MB" for (_, before), peak in sides)
            yield Row(
                "Reading and splitting {:,} x {:,}".format(*shape), "pandas", sides[0][0][0], sides[1][0][0], memory
            )
        words = "method=sdrl", "dataset=table", f"dataset.path={path}", "dataset.target=y", f"output_root={folder}"
        seconds, peak = in_fresh_process(__name__, f"command(*{words!r})")
        yield f"| A whole SDRL run on 200 x 20,000 | | {duration(seconds)} | | | peak {peak:.2f} GB |"


def _whole_command(*words: str) -> Callable[[], object]:
    # An installed package has its bytecode, so the first run may write it.
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    return partial(subprocess.run, [sys.executable, *words], env=environment, check=True, capture_output=True)


def applying(device: str) -> Iterator[Row]:
    """A large file inside one process, and a small one as a whole command."""
    with tempfile.TemporaryDirectory() as folder:
        large, small = Path(folder) / "large.csv", Path(folder) / "small.csv"
        write_rows(large, 300_000, 11)
        write_rows(small, 100, 11)
        x, y = make_friedman1(5000, noise=1, random_state=0)
        x = pd.DataFrame(4 * x - 2).add_prefix("g")
        for name, model in (("SIR", SIR()), ("SDRL's default network", SDRL(random_state=0))):
            model.fit(x, pd.Series(y, name="y")).save(f"{folder}/model")
            words = "transform", f"{folder}/model", str(large), "-o", f"{folder}/features.parquet"
            ours, theirs = step_times(partial(command, *words), partial(pd.read_csv, large), calls=1, rounds=5)
            yield Row(f"Transforming 300,000 x 10 by {name}, CSV to Parquet", "pandas reading them", ours, theirs)

        ours, libraries, with_sklearn = step_times(
            _whole_command("run.py", "transform", f"{folder}/model", str(small), "-o", f"{folder}/features.csv"),
            _whole_command("-c", "import torch, pandas"),
            _whole_command("-c", "import torch, pandas, sklearn"),
            calls=1,
        )
        yield Row("`rgm-sdrl transform` on 100 rows, as a whole command", "importing torch and pandas", ours, libraries)
        yield Row("The same", "importing scikit-learn too", ours, with_sklearn)


def startup(device: str) -> Iterator[str]:
    for word in ("--help", "method.lamm=3", "dataset=mnst"):
        answer = partial(subprocess.run, [sys.executable, "run.py", word], capture_output=True)
        yield f"| `rgm-sdrl {word}` | | {duration(*step_times(answer, calls=1))} | | | |"
