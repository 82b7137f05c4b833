"""The results that come with the package: the `result.json` of each run behind the papers' tables."""

import re
import shutil
from functools import cached_property
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import RESULTS
from rgm_sdrl.experiments.reports.derived import TABULATED_ARRAYS
from rgm_sdrl.experiments.reports.tables import Cell, Table
from rgm_sdrl.experiments.reports.targets import Target, target_names
from rgm_sdrl.experiments.store import Run, stored_runs, write_figure_data, write_result
from rgm_sdrl.experiments.variants import deciding

#: Only a clone has the recorded figures, since they are part of the manual.
FIGURES = RESULTS.with_name("docs") / "figures"
_QUOTE = re.compile(r"\{(?P<target>[\w-]+)/(?P<table>\d+) \| (?P<row>[^|}]+) \| (?P<column>[^|}]+)\}")


class Recorded:
    """Every target of ours, filled from the recorded runs."""

    def __init__(self) -> None:
        self.runs = stored_runs(RESULTS)
        self._tables: dict[str, list[Table]] = {}

    @cached_property
    def targets(self) -> dict[str, Target]:
        return {name: Target(name, RESULTS, stored=self.runs) for name in target_names()}

    def tables(self, name: str) -> list[Table]:
        if name not in self._tables:
            self._tables[name] = self.targets[name].tables()
        return self._tables[name]

    def cell(self, name: str, table: int, row: str, column: str) -> Cell:
        """A target's tables are counted from 1."""
        found = self.tables(name)[table - 1]
        return dict(found.rows)[row][found.columns.index(column)]

    def quoted(self, text: str) -> str:
        """The text with each `{target/table | row | column}` replaced by that cell's number."""

        def number(quote: re.Match[str]) -> str:
            cell = self.cell(quote["target"], int(quote["table"]), quote["row"], quote["column"])
            return cell.ours() if cell.mean is None else format(cell.mean, cell.style)

        return _QUOTE.sub(number, text)


def _without_nulls(node: Any) -> Any:
    if not isinstance(node, dict):
        return node
    return {key: _without_nulls(item) for key, item in node.items() if item is not None}


def record(run: Run) -> None:
    """Copy what the tables need of a run into `RESULTS`, without the paths of the machine that made it."""
    commit = run.result["commit"]
    if commit is None or commit.endswith("-dirty"):
        raise InputError(f"{run.folder} comes from no clean commit; commit, and run it again with force=true")
    # The sections that filled the config have done their work.
    spent = ("output_root", "settings", "recipes", "budgets")
    config = _without_nulls({key: item for key, item in run.config.items() if key not in spent})
    folder = RESULTS / "runs" / run.folder.name
    shutil.rmtree(folder, ignore_errors=True)
    write_result(folder, run.result | {"overrides": deciding(run.result["overrides"]), "sweep": None, "config": config})
    arrays = run.arrays if run.status == "finished" else {}
    if kept := {name: arrays[name] for name in TABULATED_ARRAYS if name in arrays}:
        write_figure_data(folder, kept)


def figure_of(name: str) -> Path | None:
    return FIGURES / f"{name}.png" if (FIGURES / f"{name}.png").is_file() else None
