#!/usr/bin/env bash
# Builds the sdist, builds the wheel from it, and runs the installed command outside the checkout.
set -euo pipefail
cd "$(dirname "$0")/.."
python=$PWD/.venv/bin/python
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

"$python" -m build --outdir "$scratch/dist" . >"$scratch/build.log" 2>&1 || { cat "$scratch/build.log"; exit 1; }
libraries=$("$python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
cd "$scratch"
"$python" -m venv env
# The dependencies are borrowed from .venv. Its own .pth files, and so the checkout, stay out of sight.
echo "$libraries" >"$(env/bin/python -c 'import sysconfig; print(sysconfig.get_path("purelib"))')/borrowed.pth"
env/bin/python -m pip install --quiet --no-deps --ignore-installed dist/*.whl
env/bin/python -c 'import sys; from rgm_sdrl.experiments.config import CONF; assert CONF.is_relative_to(sys.prefix), CONF'
env/bin/rgm-sdrl method=rgm dataset=mnist budget=smoke dataset.source=sample
env/bin/rgm-sdrl report
