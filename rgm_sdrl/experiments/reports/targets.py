"""A target: the sweeps behind one table or figure, declared in `conf/published/`, and its report."""

import shlex
import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import yaml

from rgm_sdrl import storage
from rgm_sdrl.drawing import canvas
from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.experiments.composing import composing
from rgm_sdrl.experiments.config import BUDGETS, CONF, options
from rgm_sdrl.experiments.figures.of_papers import FIGURES
from rgm_sdrl.experiments.launch import launch
from rgm_sdrl.experiments.reports import formats
from rgm_sdrl.experiments.reports.cells import Cell, Words, as_sweeps, declared_cells, requested_jobs, spelt
from rgm_sdrl.experiments.reports.runs import Entry, Runs, best_variant, deciding
from rgm_sdrl.experiments.reports.tables import Table, check_table, fill
from rgm_sdrl.experiments.store import Job, read_jobs


def _folders(own_folder: Path | None) -> list[Path]:
    """The user's own comes first."""
    if own_folder and not own_folder.is_dir():
        raise InputError(f"there is no folder {own_folder}; check --config-dir")
    return [own_folder, CONF] if own_folder else [CONF]


def target_names(own_folder: Path | None = None) -> list[str]:
    return options("published", _folders(own_folder))


def _read_declaration(file: Path) -> dict[str, Any]:
    try:
        declared = yaml.safe_load(file.read_bytes())
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    sweeps = declared.get("sweeps") if isinstance(declared, dict) else None
    if not isinstance(sweeps, list) or not all(isinstance(sweep, dict) for sweep in sweeps):
        raise InputError(f"{file} needs a list of sweeps, each written as `- overrides: method=... dataset=...`")
    if not all(isinstance(sweep.get("overrides", sweep.get("experiment")), str) for sweep in sweeps):
        raise InputError(f"each sweep of {file} needs one line of `overrides`, or the name of an `experiment`")
    for table in declared.get("tables", []):
        check_table(table, file)
    if "figure" in declared:
        check_choice(f"the figure of {file}", declared["figure"], FIGURES)
    return declared


class Target:
    """`<root>/<name>/` holds a record of every job that was launched for it, and what is written from their runs.

    Each launch has a folder of its own. So launches add up, and the outputs of several machines can be copied together.
    """

    def __init__(self, name: str, root: Path, own_folder: Path | None = None) -> None:
        check_choice("the target", name, target_names(own_folder))
        self.name = name
        self.root = root
        self.own_folder = own_folder
        self.folder = root / name
        files = [folder / "published" / f"{name}.yaml" for folder in _folders(own_folder)]
        self.file = next(filter(Path.is_file, files))
        self.declared = _read_declaration(self.file)
        self.title = str(self.declared.get("title", name))
        self.cells = declared_cells(self.declared["sweeps"], own_folder)
        self._words = {word for cell in self.cells for word in spelt(cell.words)}
        self.runs = self._read_runs()

    def _read_runs(self) -> Runs:
        jobs = []
        if (self.folder / "runs.json").exists():  # as release 0.2.0 stored them
            jobs = [Job(**job) for job in storage.read_json(self.folder / "runs.json", "jobs")["jobs"]]
        jobs += [job for sweep in sorted(self.folder.glob("sweeps/*")) for job in read_jobs(sweep)]
        return Runs(jobs, self.root, self._words)

    def _check_replaceable(self) -> None:
        """A folder without a record of jobs is the user's."""
        if self.runs.entries:
            return
        for name in ("report.md", "report.tex", "report.csv", f"{self.name}.png", f"{self.name}.pdf"):
            if (self.folder / name).exists():
                raise storage.not_ours(self.folder / name)

    def requested(self, budget: str, overrides: Sequence[str]) -> list[Words]:
        with composing(self.own_folder) as composer:
            return requested_jobs(self.cells, budget, overrides, composer)

    def run(self, requested: Sequence[Words]) -> list[Job]:
        """Returns the jobs of this launch."""
        self._check_replaceable()
        flags = ["-m", *(["--config-dir", str(self.own_folder)] if self.own_folder else [])]
        jobs = []
        for sweep in as_sweeps(requested):
            folder = self.folder / "sweeps" / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}"
            jobs += launch([*flags, *sweep, f'hydra.sweep.dir="{folder.as_posix()}"']).jobs
        self.runs = self._read_runs()
        return jobs

    def _entries_of(self, cell: Cell) -> list[Entry]:
        own = set(spelt(cell.words))
        return best_variant([e for e in self.runs.entries if self._words.intersection(deciding(e.job)) == own])

    def done(self) -> list[list[Entry]]:
        """The finished jobs of each cell that has all its seeds, from today's version of its method."""
        cells = [[e for e in self._entries_of(cell) if e.run and e.run.is_current] for cell in self.cells]
        return [entries for cell, entries in zip(self.cells, cells) if len(entries) >= max(len(cell.seeds), 1)]

    def problems(self) -> list[Job]:
        """The unfinished jobs behind what the report shows."""
        return [entry.job for cell in self.cells for entry in self._entries_of(cell) if not entry.run]

    def state(self) -> str:
        done = [entries[0] for entries in self.done()]
        budgets = Counter(entry.variant.budget for entry in done)
        parts = [f"{budgets[name]} at budget {name}" for name in reversed(BUDGETS) if name in budgets]
        changed = sum(bool(entry.variant.changes) for entry in done)
        sampled = sum(entry.run.result["data"]["source"] == "sample" for entry in done if entry.run)
        parts += [f"{changed} with overrides"] * bool(changed) + [f"{sampled} on a data sample"] * bool(sampled)
        return f"{len(done)} of {len(self.cells)} cells done" + (f": {', '.join(parts)}" if parts else "")

    @property
    def command(self) -> str:
        """With the budget and the overrides that all its cells share."""
        variants = [entry.variant for cell in self.cells for entry in self._entries_of(cell)]
        budget = max((variant.budget for variant in variants), key=BUDGETS.index, default="quick")
        shared = sorted(set.intersection(*(set(variant.changes) for variant in variants))) if variants else []
        if self.file.parent.parent != CONF:
            words = ["--config-dir", str(self.own_folder), f"budget={budget}", *shared]
            return shlex.join(["rgm-sdrl", "reproduce", self.name, *words])
        return f"make {self.name} BUDGET={budget}" + (f" ARGS={shlex.quote(shlex.join(shared))}" if shared else "")

    def tables(self) -> list[Table]:
        return [fill(declared, self.runs) for declared in self.declared.get("tables", [])]

    def draw(self) -> Path | None:
        """The PNG of its figure, beside which lies a PDF."""
        if "figure" not in self.declared or not self.runs.entries:
            return None
        self.runs.drawn = []
        with canvas.styled():
            figure = FIGURES[self.declared["figure"]](self.runs)
            caveats = [
                caveat
                if all(caveat in other.caveats for other in self.runs.drawn)
                else f"{run.config['choices']['preset']}: {caveat}"
                for run in self.runs.drawn
                for caveat in run.caveats
                if " measured on " not in caveat  # that is about the metrics, which no figure shows
            ]
            canvas.save(figure, self.folder / self.name, caveats, (".png", ".pdf"))
        return self.folder / f"{self.name}.png"

    def write_report(self) -> str:
        """Returns what to print."""
        tables = self.tables()
        picture = self.draw()
        text = [f"# {self.title}", f"`{self.command}`", f"{self.state()}.", *map(formats.markdown, tables)]
        link = [f"![{self.title}]({picture.name})"] if picture else []
        storage.write_text(self.folder / "report.md", "\n\n".join([*text, *link]) + "\n")
        if tables:
            latex = [f"% {self.command}", f"% {self.state()}", *map(formats.latex, tables)]
            storage.write_text(self.folder / "report.tex", "\n\n".join(latex) + "\n")
            formats.write_csv(tables, self.folder / "report.csv")
        written = sorted(path for path in self.folder.iterdir() if path.is_file() and path.name != "runs.json")
        return "\n\n".join([*text, "\n".join(f"wrote {path}" for path in written)])
