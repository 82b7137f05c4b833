"""A target: the sweeps behind one table or figure, declared in `conf/published/`, and its report."""

import shlex
import uuid
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from rgm_sdrl import storage
from rgm_sdrl.drawing import canvas
from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.experiments.composing import composing
from rgm_sdrl.experiments.config import BUDGETS, CONF, RESULTS, options
from rgm_sdrl.experiments.figures.of_papers import FIGURES
from rgm_sdrl.experiments.launch import launch
from rgm_sdrl.experiments.reports import formats
from rgm_sdrl.experiments.reports.cells import Cell, Words, as_sweeps, declared_cells, requested_jobs, spelt
from rgm_sdrl.experiments.reports.declarations import check_filters, check_metrics, read_declaration
from rgm_sdrl.experiments.reports.tables import Table, fill
from rgm_sdrl.experiments.store import Job, Run, read_jobs, stored_runs
from rgm_sdrl.experiments.variants import DATA_PLACES, Entry, Runs, best_variant


def _folders(own_folder: Path | None) -> list[Path]:
    """The user's own comes first."""
    if own_folder and not own_folder.is_dir():
        raise InputError(f"there is no folder {own_folder}; check --config-dir")
    return [own_folder, CONF] if own_folder else [CONF]


def target_names(own_folder: Path | None = None) -> list[str]:
    return options("published", _folders(own_folder))


def _has_failed(entry: Entry) -> bool:
    return entry.run is None and entry.job.status == "failed"


class Target:
    """`<root>/<name>/` holds a record of every job that was launched for it, and what is written from their runs.

    Each launch has a folder of its own. So launches add up, and the outputs of several machines can be copied together.
    A run that another command made counts too, if it is one of the target's. `stored` spares reading those again.
    """

    def __init__(
        self, name: str, root: Path, own_folder: Path | None = None, stored: Sequence[Run] | None = None
    ) -> None:
        check_choice("the target", name, target_names(own_folder))
        self.name = name
        self.root = root
        self.own_folder = own_folder
        self.folder = root / name
        files = [folder / "published" / f"{name}.yaml" for folder in _folders(own_folder)]
        self.file = next(filter(Path.is_file, files))
        #: Then each command checks its filters and metrics. Tests check those of ours.
        self.is_users_own = not self.file.is_relative_to(CONF)
        self.declared = read_declaration(self.file)
        self.title = str(self.declared.get("title", name))
        #: The paper that it reproduces or tests, if any.
        self.paper: str | None = self.declared.get("paper")
        #: Whether the paper has no such table or figure.
        self.is_our_addition: bool = self.declared.get("ours", False)
        self.cells = declared_cells(self.declared["sweeps"], own_folder)
        self._words = {word for cell in self.cells for word in spelt(cell.words)}
        self.runs = self._read_runs(stored_runs(root) if stored is None else stored)

    def _launched_jobs(self) -> list[Job]:
        jobs = []
        if (self.folder / "runs.json").exists():  # as release 0.2.0 stored them
            jobs = [Job(**job) for job in storage.read_json(self.folder / "runs.json", "jobs")["jobs"]]
        return jobs + [job for sweep in sorted(self.folder.glob("sweeps/*")) for job in read_jobs(sweep)]

    def _read_runs(self, stored: Sequence[Run]) -> Runs:
        shared = [job for run in stored for cell in self.cells if (job := cell.as_job(run))]
        return Runs([*shared, *self._launched_jobs()], self.root, self._words)

    def _check_replaceable(self) -> None:
        """A folder without a record of jobs is the user's."""
        if self._launched_jobs():
            return
        for name in ("report.md", "report.tex", "report.csv", f"{self.name}.png", f"{self.name}.pdf"):
            if (self.folder / name).exists():
                raise storage.not_ours(self.folder / name)

    def requested(self, budget: str, overrides: Sequence[str]) -> list[Words]:
        with composing(self.own_folder) as composer:
            jobs = requested_jobs(self.cells, budget, overrides, composer)
            if self.is_users_own:
                every = [*jobs, *requested_jobs(self.cells, budget, [], composer)]
                distinct = {tuple(spelt(job)) for job in every}
                check_filters(self.declared, self.file, [composer.resolved(job) for job in distinct])
        return jobs

    def run(self, requested: Sequence[Words]) -> list[Job]:
        """Returns the jobs of this launch."""
        self._check_replaceable()
        flags = ["-m", *(["--config-dir", str(self.own_folder)] if self.own_folder else [])]
        jobs = []
        for sweep in as_sweeps(requested):
            folder = self.folder / "sweeps" / f"{datetime.now(UTC):%Y%m%d-%H%M%S-%f}-{uuid.uuid4().hex[:6]}"
            jobs += launch([*flags, *sweep, f'hydra.sweep.dir="{folder.as_posix()}"']).jobs
        self.runs = self._read_runs(stored_runs(self.root))
        return jobs

    def check_metrics(self) -> None:
        if self.is_users_own:
            check_metrics(self.declared, self.file, self.runs)

    def jobs_of(self, cell: Cell) -> list[Entry]:
        """Those that the report shows."""
        own = set(spelt(cell.words))
        return best_variant([e for e in self.runs.entries if self._words.intersection(e.job.overrides) == own])

    def done(self) -> list[list[Entry]]:
        """The jobs of each cell that has a result for all its seeds, from today's version of its method."""
        cells = [[e for e in self.jobs_of(cell) if e.run and e.run.is_current] for cell in self.cells]
        return [entries for cell, entries in zip(self.cells, cells) if len(entries) >= max(len(cell.seeds), 1)]

    def problems(self) -> list[Job]:
        """The unfinished jobs behind what the report shows."""
        return [entry.job for cell in self.cells for entry in self.jobs_of(cell) if not entry.run]

    def state(self) -> str:
        cells = self.done()
        done = [entries[0] for entries in cells]
        budgets = Counter(entry.variant.budget for entry in done)
        parts = [f"{budgets[name]} at budget {name}" for name in reversed(BUDGETS) if name in budgets]
        changed = sum(bool(entry.variant.remarkable_changes) for entry in done)
        sampled = sum(entry.run.result["data"]["source"] == "sample" for entry in done if entry.run)
        parts += [f"{changed} with overrides"] * bool(changed) + [f"{sampled} on a data sample"] * bool(sampled)
        diverged = sum(any(run and run.status == "diverged" for _, run, _ in entries) for entries in cells)
        parts += [f"{diverged} diverged"] * bool(diverged)
        failed = sum(any(map(_has_failed, self.jobs_of(cell))) for cell in self.cells)
        text = f"{len(done)} of {len(self.cells)} cells done" + (f": {', '.join(parts)}" if parts else "")
        begun = sum(any(run and run.is_current for _, run, _ in self.jobs_of(cell)) for cell in self.cells) - len(done)
        return text + f"; {begun} with fewer seeds" * bool(begun) + f"; {failed} failed" * bool(failed)

    @property
    def command(self) -> str:
        """With the budget and the overrides that all its cells share."""
        variants = [entry.variant for cell in self.cells for entry in self.jobs_of(cell)]
        budget = max((variant.budget for variant in variants), key=BUDGETS.index, default="quick")
        shared = sorted(set.intersection(*(set(variant.changes) for variant in variants))) if variants else []
        if self.root == RESULTS:  # where our copy of the data lay is of no use to anyone else
            shared = [word for word in shared if not word.startswith(DATA_PLACES)]
        if self.own_folder:
            words = ["--config-dir", str(self.own_folder), f"budget={budget}", *shared]
            return shlex.join(["rgm-sdrl", "reproduce", self.name, *words])
        return f"make {self.name} BUDGET={budget}" + (f" ARGS={shlex.quote(shlex.join(shared))}" if shared else "")

    def tables(self) -> list[Table]:
        return [fill(declared, self.runs) for declared in self.declared.get("tables", [])]

    def draw(self) -> Path | None:
        """The PNG of its figure, beside which lies a PDF."""
        if "figure" not in self.declared or not self.runs.entries:
            return None
        with canvas.styled():
            figure = FIGURES[self.declared["figure"]](self.runs)
            canvas.save(figure, self.folder / self.name, suffixes=(".png", ".pdf"))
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
