"""Reads a target's file, and finds the slips in it that would otherwise leave a table empty in silence."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import yaml
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from rgm_sdrl.errors import InputError, check_choice
from rgm_sdrl.experiments.config import Config
from rgm_sdrl.experiments.figures.of_papers import FIGURES
from rgm_sdrl.experiments.reports.derived import DERIVED
from rgm_sdrl.experiments.reports.tables import is_filled, merged
from rgm_sdrl.experiments.variants import Runs, matches

Declaration = dict[str, Any]


def read_declaration(file: Path) -> Declaration:
    """OmegaConf reads it, so that a value such as 1e-3 means what it does on the command line."""
    try:
        declared: Any = OmegaConf.to_container(OmegaConf.load(file))
    except (yaml.YAMLError, OmegaConfBaseException, UnicodeDecodeError) as error:
        raise InputError(f"{file} is not valid YAML: {' '.join(str(error).split())}") from None
    sweeps = declared.get("sweeps") if isinstance(declared, dict) else None
    if not isinstance(sweeps, list) or not all(isinstance(sweep, dict) for sweep in sweeps):
        raise InputError(f"{file} needs a list of sweeps, each written as `- overrides: method=... dataset=...`")
    if not all(isinstance(sweep.get("overrides", sweep.get("experiment")), str) for sweep in sweeps):
        raise InputError(f"each sweep of {file} needs one line of `overrides`, or the name of an `experiment`")
    for table in declared.get("tables", []):
        _check_layout(table, file)
    for place, spec in _filled_cells(declared, file):
        if "derived" in spec:
            check_choice(f"derived, in {file},", spec["derived"], DERIVED)
        elif "metric" not in spec:
            raise InputError(f"{place} has no metric; name one")
    if "figure" in declared:
        check_choice(f"the figure of {file}", declared["figure"], FIGURES)
    return declared


def _check_layout(table: Any, file: Path) -> None:
    for part in ("rows", "columns"):
        items = table.get(part) if isinstance(table, dict) else None
        if not isinstance(items, list) or not all(isinstance(item, dict) and "label" in item for item in items):
            raise InputError(f"each table of {file} needs a list of {part}, each with a label")
    count = len(table["columns"])
    for row in table["rows"]:
        if len(row.get("published", table["columns"])) != count:
            raise InputError(f"row {row['label']!r} of {file} needs {count} published values; write null for none")


def _filled_cells(declared: Declaration, file: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each cell's place in words, and all that its table, column and row say of it."""
    for table in declared.get("tables", []):
        for row in table["rows"]:
            for place, column in enumerate(table["columns"]):
                if is_filled(row, place, column):
                    yield f"row {row['label']!r}, column {column['label']!r} of {file}", merged(table, column, row)


def check_filters(declared: Declaration, file: Path, configs: Sequence[Config]) -> None:
    """Each cell's `where` must pick one of the target's `configs`."""
    for place, spec in _filled_cells(declared, file):
        if not any(matches(config, spec["where"]) for config in configs):
            raise InputError(f"{place} picks none of the target's runs; check its where: {spec['where']}")


def check_metrics(declared: Declaration, file: Path, runs: Runs) -> None:
    """Only a finished run knows which metrics it has."""
    for place, spec in _filled_cells(declared, file):
        known = {name for run in runs.finished(spec["where"]) if run.is_current for name in run.metrics}
        if known and "derived" not in spec:
            check_choice(f"the metric of {place}", spec["metric"], sorted(known))
