"""The jobs of a target or a sweep, filtered by their configs."""

from pathlib import Path
from typing import Any

from rgm_sdrl.experiments.config import select
from rgm_sdrl.experiments.store import Job, Run

Filter = dict[str, Any]


class Runs:
    def __init__(self, jobs: list[Job], root: Path) -> None:
        self._entries = [(job, job.open_run(root)) for job in jobs]
        #: The runs that `first` has handed out, whose caveats a figure must show.
        self.drawn: list[Run] = []

    def matching(self, where: Filter) -> list[tuple[Job, Run | None]]:
        return [
            entry
            for entry in self._entries
            if all(select(entry[0].config, key) == value for key, value in where.items())
        ]

    def finished(self, where: Filter) -> list[Run]:
        """Each run once, however many jobs share it."""
        return list({run.folder: run for _, run in self.matching(where) if run}.values())

    def first(self, where: Filter) -> Run | None:
        found = self.finished(where)[:1]
        self.drawn += found
        return found[0] if found else None
