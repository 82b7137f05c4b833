"""One static HTML page: the papers' claims, and every target, with the user's own runs beside the recorded ones."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from rgm_sdrl import storage
from rgm_sdrl.experiments.reports.claims import claims
from rgm_sdrl.experiments.reports.recorded import Recorded, figure_of
from rgm_sdrl.experiments.reports.targets import Target, target_names
from rgm_sdrl.experiments.store import stored_runs

_NOT_RUN = "not run"


def _state(target: Target | None) -> str:
    return target.state() if target and target.runs.entries else _NOT_RUN


def _section(own: Target, recorded: Recorded) -> dict[str, Any]:
    """A target of the user's own has nothing recorded, even if it takes the name of one of ours."""
    ours = None if own.is_users_own else recorded.targets[own.name]
    tables = own.tables()
    pictures = {"Yours": own.draw()}
    if ours:
        tables = [table.beside(mine) for table, mine in zip(recorded.tables(own.name), tables)]
        pictures = {"Recorded": figure_of(own.name)} | pictures
    return {
        "target": own,
        "command": ours.command if ours and not own.runs.entries else own.command,
        "recorded": _state(ours),
        "yours": _state(own),
        "tables": tables,
        "pictures": {whose: base64.b64encode(file.read_bytes()).decode() for whose, file in pictures.items() if file},
        "reasons": Counter(job.error or "its run is not in the store" for job in own.problems()),
    }


def write_page(root: Path, own_folder: Path | None = None) -> Path:
    storage.check_replaceable(root / "report.html", "<title>rgm-sdrl")
    recorded = Recorded()
    stored = stored_runs(root)
    targets = [Target(name, root, own_folder, stored) for name in target_names(own_folder)]
    targets.sort(key=lambda target: (target.paper is None, target.paper, target.is_our_addition))
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    page = environment.get_template("page.html").render(
        claims=claims(recorded), sections=[_section(target, recorded) for target in targets]
    )
    storage.write_text(root / "report.html", page)
    return root / "report.html"
