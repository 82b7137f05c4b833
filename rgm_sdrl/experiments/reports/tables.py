"""Fills a declared table. A cell is its row's and its column's filter, and a metric."""

import statistics
from dataclasses import dataclass, field
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.experiments.reports.derived import DERIVED
from rgm_sdrl.experiments.reports.runs import Entry, Runs

# A run says for itself what its data were.
_UNREMARKED = ("dataset.source=", "dataset.path=")


@dataclass
class Cell:
    #: `finished`, `missing`, `failed`, or `blank` where the table has nothing.
    status: str = "blank"
    mean: float | None = None
    spread: float | None = None
    runs: int = 0
    #: Jobs of this cell that failed while others finished.
    failures: int = 0
    gaussian_ks: float | None = None
    #: The energy distance to the Gaussian, over a true Gaussian sample's.
    energy_ratio: float | None = None
    #: As the paper prints it.
    published: str | None = None
    caveats: list[str] = field(default_factory=list)
    style: str = ".3f"
    #: The finished jobs behind it.
    entries: list[Entry] = field(default_factory=list)

    def ours(self) -> str:
        if self.mean is None:
            return "" if self.status == "blank" else self.status
        text = format(self.mean, self.style)
        if self.spread is not None:
            text += f" ± {format(self.spread, '.0e' if 'e' in self.style else self.style)}"
        if self.gaussian_ks is not None:
            text += f", KS {self.gaussian_ks:.2f}"
        if self.energy_ratio is not None:
            text += f", energy {self.energy_ratio:.0f}x"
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
        """Each caveat, with its footnote mark."""
        found = dict.fromkeys(caveat for _, cells in self.rows for cell in cells for caveat in cell.caveats)
        return {caveat: ascii_lowercase[index % 26] * (1 + index // 26) for index, caveat in enumerate(found)}

    def text(self) -> list[list[str]]:
        """The header, then each row of ours, with any published row below it. A row may be published values alone."""
        marks = self.caveats()
        lines = [[self.corner, *self.columns]]
        for label, cells in self.rows:
            notes = [
                f" ({','.join(marks[caveat] for caveat in cell.caveats)})" if cell.caveats else "" for cell in cells
            ]
            if any(cell.ours() for cell in cells):
                lines.append([label, *(cell.ours() + note for cell, note in zip(cells, notes))])
            if any(cell.published for cell in cells):
                lines.append(
                    [f"{label}, published", *(cell.published or "unavailable" * bool(cell.ours()) for cell in cells)]
                )
        return lines

    def notes(self) -> list[str]:
        return [self.method, *(f"({mark}) {caveat}" for caveat, mark in self.caveats().items())]


def _cell(spec: dict[str, Any], published: str | None, runs: Runs) -> Cell:
    cell = Cell(published=published, style=spec.get("format", ".3f"))
    entries = runs.matching(spec["where"])
    found = runs.finished(spec["where"])
    if "derived" in spec:
        measured = [DERIVED[spec["derived"]](run, runs, **spec["arguments"]) for run in found]
    else:
        measured = [run.metrics.get(spec["metric"]) for run in found]
    values = [value * spec.get("scale", 1) for value in measured if value is not None]
    if not values:
        cell.status = "failed" if any(entry.job.status in ("failed", "lost") for entry in entries) else "missing"
        return cell
    cell.status = "finished"
    cell.mean = statistics.fmean(values)
    cell.runs = len(values)
    cell.entries = [entry for entry in entries if entry.run]
    cell.failures = len(entries) - len(cell.entries)
    if spec.get("spread") == "folds":
        cell.spread = statistics.fmean(run.metrics[f"{spec['metric']}_sd"] for run in found)
    elif len(values) > 1:
        cell.spread = statistics.stdev(values)
    if spec.get("gaussian_ks"):
        cell.gaussian_ks = statistics.fmean(run.metrics["gaussian_ks"] for run in found)
        scored = [run.metrics for run in found if "gaussian_energy" in run.metrics]
        ratios = [metrics["gaussian_energy"] / metrics["gaussian_energy_reference"] for metrics in scored]
        cell.energy_ratio = statistics.fmean(ratios) if ratios else None
    cell.caveats = list(dict.fromkeys(caveat for run in found for caveat in run.caveats))
    changes = [word for word in entries[0].variant.changes if not word.startswith(_UNREMARKED)]
    if changes:
        cell.caveats.append(f"with {' '.join(changes)}")
    return cell


def _merged(*specs: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for spec in specs for key, value in spec.items()}
    return merged | {
        part: {k: v for spec in specs for k, v in spec.get(part, {}).items()} for part in ("where", "arguments")
    }


def _method(declared: dict[str, Any], cells: list[Cell]) -> str:
    entries = [(job, run) for cell in cells for job, run, _ in cell.entries if run]
    if not entries:
        return "No run has finished."
    counts = sorted({cell.runs for cell in cells if cell.runs})
    seeds = f"{' or '.join(map(str, counts))} seed{'s' * (counts != [1])}"
    seed_sets = {frozenset(entry.job.config["seed"] for entry in cell.entries) for cell in cells if cell.runs}
    differing = ", not the same in all" if len(seed_sets) > len(counts) else ""
    over = "folds" if declared.get("spread") == "folds" else "seeds"
    spread = f"; ± is the standard deviation over {over}" if any(cell.spread is not None for cell in cells) else ""
    facts = {
        "Budget": {job.config["budget"] for job, _ in entries},
        "Data": {f"{job.config['choices']['dataset']} ({run.result['data']['source']})" for job, run in entries},
        "Device": {run.result["device"] for _, run in entries},
    }
    return f"{seeds} a cell{differing}{spread}. " + " ".join(
        f"{name}: {', '.join(sorted(values))}." for name, values in facts.items()
    )


def _is_filled(row: dict[str, Any], place: int, column: dict[str, Any]) -> bool:
    """A row may keep to its first `span` columns, or to `only` those with certain labels."""
    return place < row.get("span", place + 1) and column["label"] in row.get("only", [column["label"]])


def fill(declared: dict[str, Any], runs: Runs) -> Table:
    columns = declared["columns"]
    rows = []
    for row in declared["rows"]:
        cells = []
        for place, (column, value) in enumerate(zip(columns, row.get("published", [None] * len(columns)))):
            published = None if value is None else str(value)
            if _is_filled(row, place, column):
                cells.append(_cell(_merged(declared, column, row), published, runs))
            else:
                cells.append(Cell(published=published))
        rows.append((str(row["label"]), cells))
    method = _method(declared, [cell for _, cells in rows for cell in cells])
    labels = [str(column["label"]) for column in columns]
    return Table(str(declared.get("caption", "")), declared.get("corner", ""), labels, rows, method)


def check_table(declared: Any, file: Path) -> None:
    """Before anything runs, so that a slip in the layout does not show only after a long sweep."""
    for part in ("rows", "columns"):
        items = declared.get(part) if isinstance(declared, dict) else None
        if not isinstance(items, list) or not all(isinstance(item, dict) and "label" in item for item in items):
            raise InputError(f"each table of {file} needs a list of {part}, each with a label")
    columns = declared["columns"]
    for row in declared["rows"]:
        if len(row.get("published", columns)) != len(columns):
            raise InputError(
                f"row {row['label']!r} of {file} needs {len(columns)} published values; write null for none"
            )
        for place, column in enumerate(columns):
            spec = _merged(declared, column, row)
            if "derived" in spec:
                check_choice(f"derived, in {file},", spec["derived"], DERIVED)
            elif "metric" not in spec and _is_filled(row, place, column):
                raise InputError(
                    f"row {row['label']!r} of {file} has no metric in column {column['label']!r}; name one"
                )
