"""Whole fits beside those of release aa1ce52, and the aligner beside its peers on real cells."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scripts.bench.timing import Row
from scripts.compare.aligner import case, fitted
from scripts.compare.transport import LIMIT, PEERS, within_limit

RELEASE, ROOT = "aa1ce52", Path(__file__).parents[2]


def _in_tree(tree: Path | str, *words: str) -> list[Any]:
    """Runs `one_fit.py` against the package in `tree`."""
    command = [sys.executable, str(Path(__file__).with_name("one_fit.py")), *words]
    output = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tree)}, check=True, stdout=subprocess.PIPE)
    return json.loads(output.stdout)


def fits(device: str) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as release:
        archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
        subprocess.run(["tar", "-x", "-C", release], input=archive, check=True)
        for model, rows in (("SDRL", 500), ("SDRL", 20_000), ("RGMSampler", 500)):
            ours, theirs = (_in_tree(tree, model, str(rows)) for tree in (ROOT, release))
            quality = f"{'R²' if model == 'SDRL' else 'detector AUC'} {ours[1]:.3f} against {theirs[1]:.3f}"
            yield Row(f"{model}'s default fit, {rows:,} rows", RELEASE, ours[0], theirs[0], quality)
            if model == "SDRL":
                seconds, score = _in_tree(ROOT, model, str(rows), "auto")
                yield Row('The same, `n_components="auto"`', "one fit", seconds, ours[0], f"R² {score:.3f}")


def pbmc(device: str) -> Iterator[Row | str]:
    try:
        data, (score, _, _, seconds) = case("pbmc", "all", 0), fitted("pbmc", "all", 0)
        for peer in PEERS:
            found = within_limit(peer, data.x_test, data.y_test)
            quality = f"FOSCTTM {score:.3f}" + (f" against {found[0]:.3f}" if found else "; the peer was stopped")
            yield Row("Aligning PBMC, CPU time", peer, seconds, found[1] if found else LIMIT, quality, not found)
    except (FileNotFoundError, ImportError) as error:
        yield f"| Aligning PBMC | missing: {error} | | | | |"
