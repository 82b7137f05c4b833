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
    runs = [job.open_run(target.root) for job in target.jobs]
    unfinished = [job for job, run in zip(target.jobs, runs) if run is None]
    return {
        "target": target,
        "tables": target.tables(),
        "picture": picture and base64.b64encode(picture.read_bytes()).decode(),
        "on_sample": any(run and run.result["data"]["source"] == "sample" for run in runs),
        "unfinished": len(unfinished),
        "reasons": Counter(job.error or "its run is no longer in the store" for job in unfinished),
    }


def write_page(root: Path) -> Path:
    storage.check_replaceable(root / "report.html", "<title>rgm-sdrl")
    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    sections = [_section(Target(name, root)) for name in target_names()]
    storage.write_text(root / "report.html", environment.get_template("page.html").render(sections=sections))
    return root / "report.html"
