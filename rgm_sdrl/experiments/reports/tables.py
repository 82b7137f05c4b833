"""Fills a declared table. A cell is its row's and its column's filter, and a metric."""

import statistics
from dataclasses import dataclass, field
from string import ascii_lowercase
from typing import Any

from rgm_sdrl.experiments.reports import derived
from rgm_sdrl.experiments.reports.runs import Runs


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
        """The header, then each row of ours, with the published row below it."""
        marks = self.caveats()
        lines = [[self.corner, *self.columns]]
        for label, cells in self.rows:
            notes = [
                f" ({','.join(marks[caveat] for caveat in cell.caveats)})" if cell.caveats else "" for cell in cells
            ]
            lines.append([label, *(cell.ours() + note for cell, note in zip(cells, notes))])
            if any(cell.published for cell in cells):
                lines.append(
                    [f"{label}, published", *(cell.published or "unavailable" * bool(cell.ours()) for cell in cells)]
                )
        return lines

    def notes(self) -> list[str]:
        return [self.method, *(f"({mark}) {caveat}" for caveat, mark in self.caveats().items())]


def _cell(spec: dict[str, Any], published: Any, runs: Runs) -> Cell:
    cell = Cell(published=None if published is None else str(published), style=spec.get("format", ".3f"))
    jobs = runs.matching(spec["where"])
    found = runs.finished(spec["where"])
    if "derived" in spec:
        values = [getattr(derived, spec["derived"])(run, runs, **spec["arguments"]) for run in found]
    else:
        values = [run.metrics.get(spec["metric"]) for run in found]
    values = [value * spec.get("scale", 1) for value in values if value is not None]
    if not values:
        cell.status = "failed" if any(job.status in ("failed", "lost") for job, _ in jobs) else "missing"
        return cell
    cell.status = "finished"
    cell.mean = statistics.fmean(values)
    cell.runs = len(values)
    cell.failures = sum(run is None for _, run in jobs)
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
    return cell


def _merged(*specs: dict[str, Any]) -> dict[str, Any]:
    merged = {key: value for spec in specs for key, value in spec.items()}
    return merged | {
        part: {k: v for spec in specs for k, v in spec.get(part, {}).items()} for part in ("where", "arguments")
    }


def _method(declared: dict[str, Any], cells: list[Cell], runs: Runs) -> str:
    entries = [(job, run) for job, run in runs.matching(declared.get("where", {})) if run]
    if not entries:
        return "No run has finished."
    counts = sorted({cell.runs for cell in cells if cell.runs})
    seeds = f"{' or '.join(map(str, counts))} seed{'s' * (counts != [1])}"
    over = "folds" if declared.get("spread") == "folds" else "seeds"
    spread = f"; ± is the standard deviation over {over}" if any(cell.spread is not None for cell in cells) else ""
    facts = {
        "Budget": {job.config["budget"] for job, _ in entries},
        "Data": {f"{job.config['choices']['dataset']} ({run.result['data']['source']})" for job, run in entries},
        "Device": {run.result["device"] for _, run in entries},
    }
    return f"{seeds} a cell{spread}. " + " ".join(
        f"{name}: {', '.join(sorted(values))}." for name, values in facts.items()
    )


def fill(declared: dict[str, Any], runs: Runs) -> Table:
    columns, rows = declared["columns"], []
    for row in declared["rows"]:
        published = row.get("published", [None] * len(columns))
        cells = [
            _cell(_merged(declared, column, row), value, runs) if index < row.get("span", len(columns)) else Cell()
            for index, (column, value) in enumerate(zip(columns, published, strict=True))
        ]
        rows.append((str(row["label"]), cells))
    method = _method(declared, [cell for _, cells in rows for cell in cells], runs)
    return Table(
        declared["caption"], declared.get("corner", ""), [str(column["label"]) for column in columns], rows, method
    )
