"""The commands that make runs, and those that report on them."""

import shlex
import sys
import textwrap
from pathlib import Path

from rgm_sdrl.cli.parsing import Parser, as_path
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import options
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.sdrl.recipes import RECIPES


def train(arguments: list[str]) -> int:
    from rgm_sdrl.experiments.launch import describe_problems, launch

    launched = launch(arguments)
    unfinished = [job for job in launched.jobs if job.status != "finished"]
    if launched.sweep is None:
        if unfinished:
            raise InputError(unfinished[0].error)
        return 0
    print(f"\n{len(launched.jobs) - len(unfinished)} of {len(launched.jobs)} jobs finished.", end=" ")
    print(f"For a table and a plot: rgm-sdrl report {shlex.quote(str(launched.sweep))}", flush=True)
    if unfinished:
        print(describe_problems(unfinished), file=sys.stderr)
    return int(bool(unfinished))


def _output_root(overrides: list[str]) -> Path:
    return as_path(_last_value(overrides, "output_root", "outputs"))


def _last_value(overrides: list[str], key: str, default: str) -> str:
    values = [word.partition("=")[2].strip("'\"") for word in overrides if word.startswith(f"{key}=")]
    return values[-1] if values else default


def _reproduce(arguments: list[str]) -> int:
    parser = Parser("reproduce", "Run the sweeps behind a paper's table or figure, and report on them.")
    parser.add_argument("target", metavar="TARGET", help="all, or one that rgm-sdrl list shows")
    parser.add_argument(
        "overrides",
        nargs="*",
        help="such as budget=paper or seed=0,1,2. A value that the target sweeps, such as dataset=mnist, picks those "
        "cells. sdrl:method.lam=0.1 is for that method alone.",
    )
    parser.add_argument("--plan", action="store_true", help="list the runs and time a few steps of each; train nothing")
    parser.add_argument("-cd", "--config-dir", type=as_path, help="your own configs, with targets in its published/")
    given = parser.parse_intermixed_args(arguments)
    from rgm_sdrl.experiments.reproducing import plan, reproduce

    budget = _last_value(given.overrides, "budget", "quick")
    overrides = [word for word in given.overrides if not word.startswith("budget=")]
    (plan if given.plan else reproduce)(given.target, budget, overrides, _output_root(overrides), given.config_dir)
    return 0


def _report(arguments: list[str]) -> int:
    parser = Parser("report", "Write one HTML page of every target, or a table and a plot of one sweep.")
    parser.add_argument("words", nargs="*", metavar="SWEEP_DIR | output_root=DIR")
    parser.add_argument("-cd", "--config-dir", type=as_path, help="also show the targets in its published/")
    given = parser.parse_intermixed_args(arguments)
    folders = [word for word in given.words if "=" not in word or Path(word).is_dir()]
    if folders:
        from rgm_sdrl.experiments.reports.sweeps import report_sweep

        print("\n\n".join(report_sweep(as_path(folder)) for folder in folders))
    else:
        from rgm_sdrl.experiments.reports.page import write_page

        print(f"wrote {write_page(_output_root(given.words), given.config_dir)}")
    return 0


def _list(arguments: list[str]) -> int:
    parser = Parser("list", "Show the options of each config group, and past runs.")
    parser.add_argument("words", nargs="*", metavar="output_root=DIR")
    store = _output_root(parser.parse_args(arguments).words) / "runs"
    groups = {
        name: options(name) for name in ("method", "dataset", "cost", "discrepancy", "network", "optimizer", "logger")
    }
    groups |= {"recipe": list(RECIPES), "targets": options("published")}
    for name, values in groups.items():
        print(
            textwrap.fill(
                " ".join(values), 100, initial_indent=f"{name:<13}", subsequent_indent=" " * 13, break_on_hyphens=False
            )
        )
    results = sorted(store.glob("*/result.json"), key=lambda file: file.stat().st_mtime)
    print(f"\n{len(results)} run(s) in {store}" + (", oldest first:" if results else ""))
    for file in results:
        try:
            run = Run(file.parent)
            print(f"{file.parent.name}  {run.status}  {shlex.join(run.result['overrides'])}")
        except InputError as error:
            print(f"{file.parent.name}  unreadable: {error}")
    return 0


def _explain(arguments: list[str]) -> int:
    parser = Parser("explain", "Show a run's settings, defaults included, and where each came from.")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-cd", "--config-dir", type=as_path)
    given = parser.parse_intermixed_args(arguments)
    from rgm_sdrl.experiments.explaining import explain_settings

    print(explain_settings(given.overrides, given.config_dir))
    return 0


COMMANDS = {"reproduce": _reproduce, "report": _report, "list": _list, "explain": _explain}
