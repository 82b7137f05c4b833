"""The jobs of a target or a sweep, filtered by their configs."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from rgm_sdrl.experiments.config import BUDGETS, select
from rgm_sdrl.experiments.store import Job, Run

Filter = dict[str, Any]
# Where and how a job ran is no part of its result.
_NOT_DECIDING = (
    *("output_root=", "force=", "checkpoint_seconds=", "hydra/", "hydra.", "logger=", "logger."),
    *("trainer.device=", "trainer.compile=", "trainer.progress="),
)


class Variant(NamedTuple):
    """How the user had a cell run. Runs of different variants are never averaged."""

    budget: str
    #: The overrides that the target does not declare itself, but for the seed.
    changes: tuple[str, ...]


class Entry(NamedTuple):
    job: Job
    #: None unless it has finished.
    run: Run | None
    variant: Variant


def deciding(job: Job) -> list[str]:
    return [word for word in job.overrides if not word.lstrip("+").startswith(_NOT_DECIDING)]


class Runs:
    """`jobs` come oldest first. `declared` holds the overrides of the target's own sweeps."""

    def __init__(self, jobs: Sequence[Job], root: Path, declared: Collection[str]) -> None:
        latest: dict[Any, Entry] = {}
        for job in jobs:
            words = deciding(job)
            budget = next((name for name in BUDGETS if f"budget={name}" in words), "quick")
            changes = [word for word in words if word not in declared and not word.startswith(("seed=", "budget="))]
            entry = Entry(job, job.open_run(root), Variant(budget, tuple(sorted(changes))))
            same_job = frozenset(words) - {"seed=0"}  # which is the default
            # A job that was tried again counts once, and a failure never hides a result.
            if entry.run or same_job not in latest or not latest[same_job].run:
                latest.pop(same_job, None)
                latest[same_job] = entry
        self.entries = list(latest.values())
        #: The runs that `first` has handed out, whose caveats a figure must show.
        self.drawn: list[Run] = []

    def matching(self, where: Filter) -> list[Entry]:
        """The matching jobs of one variant."""
        return best_variant(
            [entry for entry in self.entries if all(select(entry.job.config, key) == where[key] for key in where)]
        )

    def finished(self, where: Filter) -> list[Run]:
        """Each run once, however many jobs share it, and the lowest seed first."""
        runs = {entry.run.folder: entry.run for entry in self.matching(where) if entry.run}
        return sorted(runs.values(), key=lambda run: run.config["seed"])

    def first(self, where: Filter) -> Run | None:
        found = self.finished(where)[:1]
        self.drawn += found
        return found[0] if found else None


def best_variant(entries: Sequence[Entry]) -> list[Entry]:
    """Of the variants that have a result, the one with the largest budget, and then the latest."""
    if not entries:
        return []
    best = max(reversed(entries), key=lambda entry: (entry.run is not None, BUDGETS.index(entry.variant.budget)))
    return [entry for entry in entries if entry.variant == best.variant]
