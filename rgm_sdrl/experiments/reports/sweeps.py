"""A table and a plot of any sweep's metrics against its swept keys."""

import math
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes

from rgm_sdrl import storage
from rgm_sdrl.drawing import canvas
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.launch import describe_problems
from rgm_sdrl.experiments.reports.formats import markdown_grid
from rgm_sdrl.experiments.store import Job, read_jobs
from rgm_sdrl.files.writing import write_table

_SEEDS = ("seed", "dataset.seed")


def _settings(jobs: list[Job]) -> pd.DataFrame:
    """The overrides that vary, a row for each job. Seeds are repeats, unless nothing else varies."""
    frame = pd.DataFrame([dict(word.lstrip("+").partition("=")[::2] for word in job.overrides) for job in jobs])
    varying = [key for key in frame if frame[key].nunique(dropna=False) > 1]
    keys = [key for key in varying if key not in _SEEDS] or varying
    return frame[keys].fillna("") if keys else pd.DataFrame({"job": list(map(str, range(len(jobs))))})


def _plot(axes: Axes, settings: pd.DataFrame, values: pd.Series) -> None:
    """Against the first numeric key, with a line for each setting of the others."""
    numbers = settings.apply(pd.to_numeric, errors="coerce")
    key = next((key for key in settings if numbers[key].notna().all()), settings.columns[0])
    across = numbers[key] if numbers[key].notna().all() else settings[key].map(canvas.literal)
    others = settings.drop(columns=key)
    series = pd.Series([", ".join(f"{k}={v}" for k, v in zip(others, row)) for row in others.to_numpy()])
    for label, rows in values.groupby(series, sort=False):
        summary = rows.groupby(across).agg(["mean", "std"])
        line = "o-" if across.dtype.kind in "if" else "o"
        axes.errorbar(
            summary.index, summary["mean"], summary["std"].fillna(0), fmt=line, capsize=2, label=canvas.literal(label)
        )
    if across.dtype.kind in "if" and 0 < 30 * across.min() <= across.max():
        axes.set_xscale("log")
    if 0 < 100 * values.min() <= values.max():
        axes.set_yscale("log")
    axes.set(xlabel=canvas.literal(key), title=str(values.name))


def _entry(values: pd.Series) -> str:
    values = values.dropna()
    return "" if values.empty else f"{values.mean():.4g}" + (f" ± {values.std():.2g}" if len(values) > 1 else "")


def _check_replaceable(folder: Path) -> None:
    """A sweep may have been sent to a folder of the user's. Our Markdown is written first, and vouches for the rest."""
    storage.check_replaceable(folder / "report.md", " | runs |")
    for path in (folder / "report.csv", folder / "report.png"):
        if path.exists() and not (folder / "report.md").exists():
            raise storage.not_ours(path)


def report_sweep(folder: Path) -> str:
    """Writes the report into the sweep's folder, and returns what to print."""
    if not (jobs := read_jobs(folder)):
        raise InputError(f"{folder} is not a sweep's folder; a run with -m prints one, under outputs/sweeps/")
    _check_replaceable(folder)
    # The store lies beside the sweeps, wherever both have been moved, unless the sweep was sent elsewhere.
    runs = [
        job.open_run(folder.resolve().parents[1]) or job.open_run(Path(str(job.config.get("output_root"))))
        for job in jobs
    ]
    settings = _settings(jobs)
    metrics = pd.DataFrame([run.metrics if run else {} for run in runs], dtype=float)
    caveats = list(dict.fromkeys(caveat for run in runs if run for caveat in run.caveats))
    is_finished = [run is not None and run.status == "finished" for run in runs]
    lines = [[*settings, "runs", *metrics]]
    for values, group in settings.groupby(list(settings), sort=False):
        finished = sum(is_finished[row] for row in group.index)
        count = str(finished) if finished == len(group) else f"{finished} of {len(group)}"
        lines.append([*values, count, *(_entry(metrics.loc[group.index, name]) for name in metrics)])
    notes = ["± is the standard deviation over seeds."] * (len(lines) <= len(jobs)) + [
        f"note: {caveat}" for caveat in caveats
    ]
    text = "\n\n".join([markdown_grid(lines), *notes])
    storage.write_text(folder / "report.md", text + "\n")
    details = pd.DataFrame({"status": [job.status for job in jobs], "run": [job.run for job in jobs]})
    details["caveats"] = ["; ".join(run.caveats) if run else "" for run in runs]
    write_table(pd.concat([settings, metrics, details], axis=1), folder / "report.csv")
    if names := [name for name in metrics if not name.endswith(("_sd", "_reference")) and name != "n_components"]:
        with canvas.styled():
            figure, cells = canvas.grid(math.ceil(len(names) / 3), min(len(names), 3), width=3, height=2.4)
            for axes, name in zip(cells, names):
                _plot(axes, settings, metrics[name])
            if settings.shape[1] > 1:
                cells[0].legend()
            for axes in cells[len(names) :]:
                axes.set_axis_off()
            canvas.save(figure, folder / "report", caveats)
    files = "\n".join(f"wrote {path}" for path in sorted(folder.glob("report.*")))
    return "\n\n".join(filter(None, [text, describe_problems(jobs), files]))
