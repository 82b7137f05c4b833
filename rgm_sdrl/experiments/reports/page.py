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
    unfinished = [job for job in target.jobs if job.open_run(target.root) is None]
    return {
        "target": target,
        "tables": target.tables(),
        "picture": picture and base64.b64encode(picture.read_bytes()).decode(),
        "unfinished": len(unfinished),
        "reasons": Counter(job.error or "its run is no longer in the store" for job in unfinished),
    }


def write_page(root: Path) -> Path:
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    sections = [_section(Target(name, root)) for name in target_names()]
    storage.write_text(root / "report.html", environment.get_template("page.html").render(sections=sections))
    return root / "report.html"
