"""One static HTML page with every target."""

import base64
from collections import Counter
from pathlib import Path
from typing import Any

import jinja2

from rgm_sdrl import storage
from rgm_sdrl.experiments.reports.targets import Target, target_names


def _section(target: Target) -> dict[str, Any]:
    picture = target.draw()
    return {
        "target": target,
        "tables": target.tables(),
        "picture": picture and base64.b64encode(picture.read_bytes()).decode(),
        "launched": bool(target.runs.entries),
        "is_done": len(target.done()) == len(target.cells),
        "reasons": Counter(job.error or "its run is not in the store" for job in target.problems()),
    }


def write_page(root: Path, own_folder: Path | None = None) -> Path:
    storage.check_replaceable(root / "report.html", "<title>rgm-sdrl")
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    sections = [_section(Target(name, root, own_folder)) for name in target_names(own_folder)]
    storage.write_text(root / "report.html", environment.get_template("page.html").render(sections=sections))
    return root / "report.html"
