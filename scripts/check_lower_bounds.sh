#!/usr/bin/env bash
# Runs the tests in a new environment that has each dependency at its declared lower bound.
set -euo pipefail
cd "$(dirname "$0")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

python3 - >"$scratch/lowest.txt" <<'PYTHON'
import pathlib, tomllib
project = tomllib.loads(pathlib.Path("pyproject.toml").read_text())["project"]
for line in project["dependencies"] + project["optional-dependencies"]["anndata"]:
    print(line.partition(",")[0].replace(">=", "=="))
PYTHON
python3 -m venv "$scratch/env"
"$scratch/env/bin/python" -m pip install --quiet --constraint "$scratch/lowest.txt" --editable '.[dev,anndata]'
OMP_NUM_THREADS=1 NUMBA_NUM_THREADS=1 "$scratch/env/bin/python" -m pytest --quiet --numprocesses 2 "$@"
