"""`python -m scripts.update_results [OUTPUT_ROOT]`: copies the targets' reports into docs/results.md."""

import re
import sys
from pathlib import Path

from PIL import Image

from rgm_sdrl.experiments.reports import formats
from rgm_sdrl.experiments.reports.targets import Target

DOCS = Path(__file__).parents[1] / "docs"
SECTION = re.compile(r"<!-- (?P<name>\S+)(?P<figure> figure)? -->\n.*?<!-- end -->", re.DOTALL)


def rewritten(section: re.Match[str], root: Path) -> str:
    target = Target(section["name"], root)
    if not target.runs.entries:
        return section[0]
    parts = [f"`{target.command}`. {target.state()}.", *map(formats.markdown, target.tables())]
    if section["figure"] and (picture := target.draw()):
        Image.open(picture).convert("RGB").quantize(128).save(DOCS / "figures" / picture.name, optimize=True)
        parts.append(f"![{target.title}](figures/{picture.name})")
    return "\n\n".join([section[0].splitlines()[0], *parts, "<!-- end -->"])


def main() -> None:
    root, page = Path(sys.argv[1] if sys.argv[1:] else "outputs"), DOCS / "results.md"
    page.write_text(SECTION.sub(lambda section: rewritten(section, root), page.read_text()))


if __name__ == "__main__":
    main()
