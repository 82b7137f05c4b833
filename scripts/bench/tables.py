"""Reading large tables beside pandas, and a whole run on a wide one."""

import contextlib
import io
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from rgm_sdrl import SIR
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


def applying(device: str) -> Iterator[Row]:
    """Inside one process, and as whole commands with their imports."""
    with tempfile.TemporaryDirectory() as folder:
        path, model = Path(folder) / "rows.csv", Path(folder) / "model"
        write_rows(path, 1_000_000, 11)
        rows = pd.read_csv(path, nrows=5000)
        SIR().fit(rows.drop(columns="y"), rows["y"]).save(model)
        words = "transform", str(model), str(path), "-o", f"{folder}/features.parquet"
        work = "`transform` by SIR, a million rows, CSV to Parquet"
        ours, theirs = step_times(lambda: command(*words), lambda: pd.read_csv(path), calls=1, rounds=3)
        yield Row(work, "pandas reading it", ours, theirs)
        commands = ["run.py", *words], ["-c", f"import pandas; pandas.read_csv({str(path)!r})"]
        whole = (partial(subprocess.run, [sys.executable, *rest], check=True, capture_output=True) for rest in commands)
        ours, theirs = step_times(*whole, calls=1, rounds=3)
        yield Row("The same, with each side's imports", "pandas reading it", ours, theirs)
