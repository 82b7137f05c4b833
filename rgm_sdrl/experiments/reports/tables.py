"""Fills a declared table. A cell is its row's and its column's filter, and a metric."""

import statistics
from dataclasses import dataclass, field, replace
from string import ascii_lowercase
from typing import Any

from rgm_sdrl.experiments.reports.derived import DERIVED
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.experiments.variants import Entry, Runs


@dataclass
class Cell:
    #: `finished`, `diverged`, `undefined`, `missing`, `not run`, `failed`, or `blank` where the table has nothing.
    status: str = "blank"
    mean: float | None = None
    spread: float | None = None
    runs: int = 0
    #: Jobs of this cell that failed while others finished.
    failures: int = 0
    #: For each run whose loss diverged, the step.
    diverged_at: list[int] = field(default_factory=list)
    gaussian_ks: float | None = None
    #: The energy distance to the Gaussian, over a true Gaussian sample's.
    energy_ratio: float | None = None
    #: As the paper prints it.
    published: str | None = None
    caveats: list[str] = field(default_factory=list)
    style: str = ".3f"
    #: The jobs behind it that have a result.
    entries: list[Entry] = field(default_factory=list)

    @property
    def footnote(self) -> str:
        return "; ".join(self.caveats)

    def _divergence(self) -> str:
        return f"diverged at step{'s' * (len(self.diverged_at) > 1)} {', '.join(map(str, self.diverged_at))}"

    def ours(self) -> str:
        if self.status == "diverged":
            return self._divergence()
        if self.mean is None:
            return "" if self.status == "blank" else self.status
        text = format(self.mean, self.style)
        if self.spread is not None:
            text += f" ± {format(self.spread, '.0e' if 'e' in self.style else self.style)}"
        if self.gaussian_ks is not None:
            text += f", KS {self.gaussian_ks:.2f}"
        if self.energy_ratio is not None:
            text += f", energy {self.energy_ratio:.0f}x"
        if self.diverged_at:
            text += f"; {len(self.diverged_at)} more {self._divergence()}"
        return text + (f", {self.failures} unfinished" if self.failures else "")


@dataclass
class Table:
    caption: str
    corner: str
    columns: list[str]
    rows: list[tuple[str, list[Cell]]]
    #: How the numbers were made.
    method: str

    def caveats(self) -> dict[str, str]:
        """Each footnote, with its mark."""
        found = dict.fromkeys(cell.footnote for _, cells in self.rows for cell in cells if cell.footnote)
        return {note: ascii_lowercase[index % 26] * (1 + index // 26) for index, note in enumerate(found)}

    def text(self) -> list[list[str]]:
        """The header, then each row of ours, with any published row below it. A row may be published values alone."""
        marks = self.caveats()
        lines = [[self.corner, *self.columns]]
        for label, cells in self.rows:
            notes = [f" ({marks[cell.footnote]})" if cell.footnote else "" for cell in cells]
            if any(cell.ours() for cell in cells):
                lines.append([label, *(cell.ours() + note for cell, note in zip(cells, notes))])
            if any(cell.published for cell in cells):
                lines.append(
                    [f"{label}, published", *(cell.published or "unavailable" * bool(cell.ours()) for cell in cells)]
                )
        return lines

    def notes(self) -> list[str]:
        return [self.method, *(f"({mark}) {caveat}" for caveat, mark in self.caveats().items())]

    def beside(self, own: "Table") -> "Table":
        """This table of recorded results, with a row of the user's `own` under each that they have run."""
        rows = []
        for (label, cells), (_, own_cells) in zip(self.rows, own.rows):
            rows.append((label, [replace(c, status="not run") if c.status == "missing" else c for c in cells]))
            shown = [Cell() if c.status == "missing" else replace(c, published=None) for c in own_cells]
            if any(cell.ours() for cell in shown):
                rows.append((f"{label}, yours", shown))
        method = self.method if len(rows) == len(self.rows) else f"Recorded: {self.method} Yours: {own.method}"
        return replace(self, rows=rows, method=method)


def _reason_for_no_value(spec: dict[str, Any], entries: list[Entry], finished: list[Run]) -> str:
    if finished and "derived" not in spec:
        return "undefined"
    return "failed" if any(entry.job.status in ("failed", "lost") for entry in entries) else "missing"


def _cell(spec: dict[str, Any], published: str | None, runs: Runs) -> Cell:
    cell = Cell(published=published, style=spec.get("format", ".3f"))
    entries = runs.matching(spec["where"])
    found = runs.finished(spec["where"])
    if "derived" in spec:
        measured = [DERIVED[spec["derived"]](run, runs, **spec["arguments"]) for run in found]
    else:
        measured = [run.metrics.get(spec["metric"]) for run in found]
    values = [value * spec.get("scale", 1) for value in measured if value is not None]
    diverged = runs.diverged(spec["where"])
    if not values and not diverged:
        cell.status = _reason_for_no_value(spec, entries, found)
        return cell
    cell.runs = len(values)
    cell.diverged_at = sorted(run.result["steps"] for run in diverged)
    cell.entries = [entry for entry in entries if entry.run]
    cell.failures = len(entries) - len(cell.entries)
    cell.caveats = list(dict.fromkeys(caveat for run in [*found, *diverged] for caveat in run.caveats))
    if changes := entries[0].variant.remarkable_changes:
        cell.caveats.append(f"with {' '.join(changes)}")
    if not values:
        cell.status = "diverged"
        return cell
    cell.status = "finished"
    is_median = spec.get("average") == "median"
    cell.mean = statistics.median(values) if is_median else statistics.fmean(values)
    if spec.get("spread") == "folds":
        cell.spread = statistics.fmean(run.metrics[f"{spec['metric']}_sd"] for run in found)
    elif len(values) > 1 and not is_median:
        cell.spread = statistics.stdev(values)
    if spec.get("gaussian_ks"):
        cell.gaussian_ks = statistics.fmean(run.metrics["gaussian_ks"] for run in found)
        scored = [run.metrics for run in found if "gaussian_energy" in run.metrics]
        ratios = [metrics["gaussian_energy"] / metrics["gaussian_energy_reference"] for metrics in scored]
        cell.energy_ratio = statistics.fmean(ratios) if ratios else None
    return cell


def merged(*specs: dict[str, Any]) -> dict[str, Any]:
    joined = {key: value for spec in specs for key, value in spec.items()}
    return joined | {
        part: {k: v for spec in specs for k, v in spec.get(part, {}).items()} for part in ("where", "arguments")
    }


def _method(declared: dict[str, Any], cells: list[Cell]) -> str:
    entries = [(job, run) for cell in cells for job, run, _ in cell.entries if run]
    if not entries:
        return "No run has finished."
    counts = sorted({cell.runs + len(cell.diverged_at) for cell in cells if cell.entries})
    seeds = f"{' or '.join(map(str, counts))} seed{'s' * (counts != [1])}"
    seed_sets = {frozenset(entry.job.config["seed"] for entry in cell.entries) for cell in cells if cell.entries}
    differing = ", not the same in all" if len(seed_sets) > len(counts) else ""
    over = "folds" if declared.get("spread") == "folds" else "seeds"
    spread = f"; ± is the standard deviation over {over}" if any(cell.spread is not None for cell in cells) else ""
    facts = {
        "Budget": {entry.variant.budget for cell in cells for entry in cell.entries},
        "Data": {f"{job.config['choices']['dataset']} ({run.result['data']['source']})" for job, run in entries},
        "Device": {run.result["device"] for _, run in entries},
    }
    return f"{seeds} a cell{differing}{spread}. " + " ".join(
        f"{name}: {', '.join(sorted(values))}." for name, values in facts.items()
    )


def is_filled(row: dict[str, Any], place: int, column: dict[str, Any]) -> bool:
    """A row may keep to its first `span` columns, or to `only` those with certain labels."""
    return place < row.get("span", place + 1) and column["label"] in row.get("only", [column["label"]])


def fill(declared: dict[str, Any], runs: Runs) -> Table:
    columns = declared["columns"]
    rows = []
    for row in declared["rows"]:
        cells = []
        for place, (column, value) in enumerate(zip(columns, row.get("published", [None] * len(columns)))):
            published = None if value is None else str(value)
            if is_filled(row, place, column):
                cells.append(_cell(merged(declared, column, row), published, runs))
            else:
                cells.append(Cell(published=published))
        rows.append((str(row["label"]), cells))
    method = _method(declared, [cell for _, cells in rows for cell in cells])
    labels = [str(column["label"]) for column in columns]
    return Table(str(declared.get("caption", "")), declared.get("corner", ""), labels, rows, method)
