"""`python -m scripts.update_results [OUTPUT_ROOT]`: records the papers' runs in results/, and rewrites the docs.

The tables of README.md and docs/papers.md are written from results/ alone. The figures need the runs' own folders.
"""

import re
import shutil
import sys
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

from rgm_sdrl.experiments.config import RESULTS
from rgm_sdrl.experiments.reports import formats
from rgm_sdrl.experiments.reports.claims import claims
from rgm_sdrl.experiments.reports.recorded import FIGURES, Recorded, figure_of, record
from rgm_sdrl.experiments.reports.targets import Target, target_names
from rgm_sdrl.experiments.store import Run, stored_runs

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "docs" / "papers.md")
_SECTION = re.compile(r"<!-- (?P<name>\S+) -->\n.*?<!-- end -->", re.DOTALL)
_FIGURE_COLOURS = 128


def _claims(recorded: Recorded) -> list[str]:
    lines = ["| Paper | Claim | Verdict | Evidence |", "|---|---|---|---|"]
    for claim in claims(recorded):
        links = ", ".join(f"[{name}](#{name})" for name in claim.targets)
        evidence = f"{claim.evidence} ({links})" if links else claim.evidence
        lines.append(f"| {claim.paper} | {claim.claim} | **{claim.verdict}** | {evidence} |")
    return ["\n".join(lines)]


def _headline(recorded: Recorded) -> list[str]:
    return [recorded.quoted((RESULTS / "headline.md").read_text(encoding="utf-8")).strip()]


def _target(recorded: Recorded, name: str) -> list[str]:
    target = recorded.targets[name]
    is_whole = len(target.done()) == len(target.cells) and "," not in target.state()
    parts = [f"### {name}", f"{target.title}. `{target.command}`{'' if is_whole else f': {target.state()}'}."]
    parts += map(formats.markdown, recorded.tables(name))
    if figure_of(name):
        parts.append(f"![{target.title}](figures/{name}.png)")
    return parts


def rewritten(text: str, recorded: Recorded) -> str:
    """With each section between `<!-- name -->` and `<!-- end -->` written anew."""

    def section(found: re.Match[str]) -> str:
        name = found["name"]
        write = {"claims": _claims, "headline": _headline}.get(name)
        parts = write(recorded) if write else _target(recorded, name)
        return "\n\n".join([f"<!-- {name} -->", *parts, "<!-- end -->"])

    return _SECTION.sub(section, text)


def _shown_runs(targets: Iterable[Target]) -> dict[Path, Run]:
    entries = (entry for target in targets for cell in target.cells for entry in target.jobs_of(cell))
    return {run.folder: run for _, run, _ in entries if run}


def record_from(root: Path) -> None:
    stored = stored_runs(root)
    targets = [target for name in target_names() if (target := Target(name, root, stored=stored)).paper]
    for run in _shown_runs(targets).values():
        if run.is_current:
            record(run)
    for target in targets:
        if all(map(target.jobs_of, target.cells)) and (picture := target.draw()):
            Image.open(picture).convert("RGB").quantize(_FIGURE_COLOURS).save(FIGURES / picture.name, optimize=True)
    recorded = Recorded()
    for folder in {run.folder for run in recorded.runs}.difference(_shown_runs(recorded.targets.values())):
        shutil.rmtree(folder)  # a newer run has taken its place


def main() -> None:
    record_from(Path(sys.argv[1] if sys.argv[1:] else "outputs"))
    recorded = Recorded()
    for page in PAGES:
        page.write_text(rewritten(page.read_text(encoding="utf-8"), recorded), encoding="utf-8")


if __name__ == "__main__":
    main()
