"""`reproduce --plan`: a target's jobs, which are done, and how long the rest would take on this machine."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rgm_sdrl.datasets.records import Clouds, Labelled
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.building import build_estimator, load_data
from rgm_sdrl.experiments.caveats import known_failure
from rgm_sdrl.experiments.composing import composing
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.experiments.identity import run_name
from rgm_sdrl.experiments.messages import explain, is_expected
from rgm_sdrl.experiments.reports.cells import Words, spelt
from rgm_sdrl.experiments.reports.targets import Target
from rgm_sdrl.experiments.store import run_of
from rgm_sdrl.experiments.tasks import task_for
from rgm_sdrl.training.checkpoints import read_checkpoint
from rgm_sdrl.training.rehearsal import Pace, pace_of

# Jobs that differ only in these share one timing.
_SAME_PACE = ("random_state", "n_components", "lam", "seed")
# Scoring passes every image forward once, and a forward pass is about this share of a step.
_FORWARD_SHARE = 1 / 3
_UNITS = (("days", 2 * 86400, 86400), ("hours", 2 * 3600, 3600), ("minutes", 120, 60))


def duration(seconds: float) -> str:
    """In the largest unit of which there are at least two.

    >>> duration(100), duration(9000)
    ('100 seconds', '2.5 hours')
    """
    for name, least, size in _UNITS:
        if seconds >= least:
            return f"{seconds / size:,.1f} {name}"
    return f"{seconds:.0f} seconds"


@dataclass(frozen=True)
class _Outlook:
    state: str
    #: None for a job that is done, or that cannot be timed.
    seconds: float | None = None
    note: str = ""


def _steps_taken(folder: Path) -> int:
    """By the last checkpoint of an interrupted run."""
    checkpoints = sorted(folder.glob("checkpoints/*.safetensors"), key=lambda file: file.stat().st_mtime)
    try:
        return max(read_checkpoint(checkpoints[-1])[1]["steps"], default=0) if checkpoints else 0
    except InputError:  # a damaged one is set aside
        return 0


class _Planner:
    """Keeps the last data set and every timing, since neighbouring jobs share them."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._data: dict[str, tuple[Clouds | Labelled, str]] = {}
        self._paces: dict[str, Pace | None] = {}

    def _load(self, config: Config) -> tuple[Clouds | Labelled, str]:
        key = json.dumps(config["dataset"])
        if key not in self._data:
            data = load_data(config)
            self._data = {key: (data, data.checksum())}
        return self._data[key]

    def outlook(self, config: Config) -> _Outlook:
        data, checksum = self._load(config)
        estimator = build_estimator(config, isinstance(data, Clouds))
        folder = self.root / "runs" / run_name(config, checksum)
        run = run_of(folder)
        if run and run.has_result:
            return _Outlook("done")
        settings = [*config["method"].items(), *config["dataset"].items()]
        key = json.dumps([setting for setting in settings if setting[0] not in _SAME_PACE])
        if key not in self._paces:
            has_loop = hasattr(estimator, "trainer")
            self._paces[key] = pace_of(task_for(estimator, data, config).fit) if has_loop else None
        pace = self._paces[key]
        if pace is None:
            return _Outlook("to do", note="solved without steps, so not timed")
        taken = min(_steps_taken(folder), pace.steps)
        scoring = _FORWARD_SHARE * sum(data.rows) / pace.batch_size if np.ndim(data.x) > 2 else 0
        note = f"{pace.steps - taken:,} steps of {1000 * pace.seconds_per_step:,.1f} ms"
        if known_failure(config):
            note += "; known to fail"
        return _Outlook("begun" if taken else "to do", (pace.steps - taken + scoring) * pace.seconds_per_step, note)


def print_plan(target: Target, requested: Sequence[Words]) -> None:
    """It writes nothing but the data sets that it downloads."""
    jobs = [spelt(job) for job in requested]
    with composing(target.own_folder) as composer:
        configs = [composer.resolved(job) for job in jobs]
    print(f"{target.name}: {target.title}")
    planner = _Planner(target.root)
    outlooks = []
    for job, config in zip(jobs, configs):
        try:
            with warnings.catch_warnings(action="ignore"):  # the run itself will give them
                outlook = planner.outlook(config)
        except Exception as error:
            if not is_expected(error):
                raise
            outlook = _Outlook("blocked", note=explain(error))
        outlooks.append(outlook)
        words = " ".join(word for word in job if not word.startswith("output_root="))
        time = "" if outlook.seconds is None else duration(outlook.seconds)
        print(f"  {outlook.state:<7} {time:>13}  {words}" + (f"  ({outlook.note})" if outlook.note else ""), flush=True)
    done = sum(outlook.state == "done" for outlook in outlooks)
    times = [outlook.seconds for outlook in outlooks if outlook.seconds is not None]
    summary = f"{done} of {len(jobs)} runs are done."
    if times:
        summary += f" {len(times)} more would take about {duration(sum(times))} here, one after another."
    if done + len(times) < len(jobs):
        summary += f" {len(jobs) - done - len(times)} could not be timed."
    print(summary, flush=True)
