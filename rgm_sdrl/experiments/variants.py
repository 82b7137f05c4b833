"""The jobs of a target, filtered by their configs."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rgm_sdrl.experiments.config import BUDGETS, Config, select
from rgm_sdrl.experiments.store import Job, Run

Filter = dict[str, Any]
# Where and how a job ran is no part of its result.
_NOT_DECIDING = (
    *("output_root=", "force=", "checkpoint_seconds=", "hydra/", "hydra.", "logger=", "logger."),
    *("trainer.device=", "trainer.compile=", "trainer.progress="),
)
#: Overrides that say where the data lie. A run says for itself what they were.
DATA_PLACES = ("dataset.source=", "dataset.path=")


class Variant(NamedTuple):
    """How the user had a cell run. Runs of different variants are never averaged."""

    budget: str
    #: The overrides that the target does not declare itself, but for the seed.
    changes: tuple[str, ...]

    @property
    def remarkable_changes(self) -> list[str]:
        return [word for word in self.changes if not word.startswith(DATA_PLACES)]


class Entry(NamedTuple):
    job: Job
    #: None unless it has finished or diverged.
    run: Run | None
    variant: Variant

    @property
    def worth(self) -> int:
        """A result outranks a failure, and one of today's method an older one."""
        return 0 if self.run is None else 1 + self.run.is_current


def deciding(overrides: Sequence[str]) -> list[str]:
    return [word for word in overrides if not word.lstrip("+").startswith(_NOT_DECIDING)]


def matches(config: Config, where: Filter) -> bool:
    return all(select(config, key) == value for key, value in where.items())


class Runs:
    """`jobs` come oldest first. `declared` holds the overrides of the target's own sweeps."""

    def __init__(self, jobs: Sequence[Job], root: Path, declared: Collection[str]) -> None:
        latest: dict[Any, Entry] = {}
        for job in jobs:
            words = deciding(job.overrides)
            budget = next((name for name in BUDGETS if f"budget={name}" in words), "quick")
            changes = [word for word in words if word not in declared and not word.startswith(("seed=", "budget="))]
            entry = Entry(job, job.open_run(root), Variant(budget, tuple(sorted(changes))))
            same_job = frozenset(words) - {"seed=0", "budget=quick"}  # which are the defaults
            # A job that was tried again counts once.
            if same_job not in latest or entry.worth >= latest[same_job].worth:
                latest.pop(same_job, None)
                latest[same_job] = entry
        self.entries = list(latest.values())

    def matching(self, where: Filter) -> list[Entry]:
        """The matching jobs of one variant."""
        return best_variant([entry for entry in self.entries if matches(entry.job.config, where)])

    def finished(self, where: Filter) -> list[Run]:
        return self._with_status(where, "finished")

    def diverged(self, where: Filter) -> list[Run]:
        return self._with_status(where, "diverged")

    def _with_status(self, where: Filter, status: str) -> list[Run]:
        """Each run once, however many jobs share it, and the lowest seed first."""
        runs = {run.folder: run for _, run, _ in self.matching(where) if run and run.status == status}
        return sorted(runs.values(), key=lambda run: run.config["seed"])

    def first(self, where: Filter) -> Run | None:
        return next(iter(self.finished(where)), None)


def _origin(run: Run) -> tuple[Any, ...]:
    """The data and the code behind a run, in so far as its seed has no say in them."""
    data = run.result["data"]
    return data["source"], [file["sha256"] for file in data["files"]], run.result["method_version"]


def best_variant(entries: Sequence[Entry]) -> list[Entry]:
    """Of the variants that have a result, the one with the largest budget, and then the latest.

    A file may have changed between two commands, so runs on other data than that of the latest are left out.
    """
    if not entries:
        return []
    best = max(reversed(entries), key=lambda entry: (entry.run is not None, BUDGETS.index(entry.variant.budget)))
    alike = [entry for entry in entries if entry.variant == best.variant]
    return [entry for entry in alike if not (entry.run and best.run) or _origin(entry.run) == _origin(best.run)]
