"""The `rgm-sdrl` command. Each branch imports what it needs, so that help and typos answer at once."""

import argparse
import gc
import shlex
import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

from rgm_sdrl import __version__
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.config import options
from rgm_sdrl.experiments.messages import EXPECTED, explain, speak_plainly
from rgm_sdrl.experiments.store import Run
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.progress import showing
from rgm_sdrl.sdrl.recipes import RECIPES

_OBJECTS_BETWEEN_COLLECTIONS = 100_000

HELP = """\
rgm-sdrl: maps between point clouds (RGM), and Gaussian features (SDRL)

Train. Finished runs are skipped; interrupted ones continue.
  rgm-sdrl method=rgm dataset=mnist
  rgm-sdrl method=rgm dataset=pair dataset.x=atac.csv dataset.y=rna.csv
  rgm-sdrl method=rgm dataset=table dataset.path=rows.csv
  rgm-sdrl method=sdrl dataset=table dataset.path=wine.csv dataset.target=grade
  rgm-sdrl method=posterior dataset=table dataset.path=runs.csv dataset.target=a
  rgm-sdrl -m method=rgm dataset=segment_circle method.lam=1,100,10000
Common keys: seed, budget=smoke|quick|paper, force, output_root, trainer.steps,
trainer.device, method.lam, method.n_components. rgm-sdrl explain shows all.

Use a run. Files are CSV, TSV, xlsx, Parquet, npy, npz, mtx, h5ad and others.
  rgm-sdrl transform RUN_DIR new.csv -o out.csv     (also: inverse-transform)
  rgm-sdrl predict RUN_DIR new.csv -o out.csv
  rgm-sdrl match RUN_DIR x.csv y.csv -o out.csv
  rgm-sdrl sample RUN_DIR -n 1000 -o out.csv        (also: impute)

Report.
  rgm-sdrl reproduce rgm-table2 [--plan]        a paper's table or figure
  rgm-sdrl report [SWEEP_DIR]                   every target, or one sweep
  rgm-sdrl list                                 the options, and past runs

rgm-sdrl COMMAND --help gives a command's own options."""


class _Parser(argparse.ArgumentParser):
    def __init__(self, command: str, description: str) -> None:
        super().__init__(f"rgm-sdrl {command}", description=description)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def _path(text: str) -> Path:
    return Path(text).expanduser()


def _train(arguments: list[str]) -> int:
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


def _applying(parser: _Parser, arguments: list[str], *inputs: str) -> tuple[list[Path], ReadOptions]:
    """The run, its input files and the output, and how to read."""
    parser.add_argument("run", type=_path, help="a run's folder, or a saved model")
    for name in inputs:
        parser.add_argument(name, type=_path)
    parser.add_argument("-o", "--output", type=_path, required=True)
    parser.add_argument("--separator", help="a character, tab or space")
    parser.add_argument("--decimal", choices=("point", "comma"))
    parser.add_argument("--header", choices=("true", "false"))
    parser.add_argument("--header-rows", type=int, help="2 if a row of units follows the names")
    parser.add_argument("--skip-rows", type=int, help="rows above the table")
    parser.add_argument("--skip-footer", type=int, help="rows below the table")
    parser.add_argument("--encoding")
    parser.add_argument("--day-first", choices=("true", "false"), help="for dates such as 01/02/2024")
    parser.add_argument("--transpose", action="store_true", help="each column of the file is a sample")
    parser.add_argument("--sheet")
    parser.add_argument("--matrix", help="of an .h5ad file: raw, or a name in obsm or layers")
    parser.add_argument("--drop-invalid", action="store_true", help="drop rows with an empty or unreadable cell")
    given = vars(parser.parse_args(arguments))
    paths = [given.pop(name) for name in ("run", *inputs, "output")]
    for own_option in ("label", "one_to_one", "n", "seed", "given"):
        given.pop(own_option, None)
    given |= {name: given[name] and given[name] == "true" for name in ("header", "day_first")}
    return paths, ReadOptions(flags=True, **given)


def _transform(arguments: list[str], inverse: bool = False) -> int:
    parser = _Parser("inverse-transform" if inverse else "transform", "Apply a saved model to a file's rows.")
    (run, source, output), reading = _applying(parser, arguments, "input")
    from rgm_sdrl.experiments.applying import transform_file

    print(f"wrote {transform_file(run, source, output, inverse, reading)} rows to {output}")
    return 0


def _predict(arguments: list[str]) -> int:
    (run, source, output), reading = _applying(_Parser("predict", "Predict y with SDRL."), arguments, "input")
    from rgm_sdrl.experiments.applying import predict_file

    print(f"wrote {predict_file(run, source, output, reading)} rows to {output}")
    return 0


def _match(arguments: list[str]) -> int:
    parser = _Parser("match", "Find each row of x its nearest row of y, by an aligner.")
    parser.add_argument("--label", help="a column of y, to carry over to x")
    parser.add_argument("--one-to-one", action="store_true", help="no row of y is taken twice")
    (run, x, y, output), reading = _applying(parser, arguments, "x", "y")
    from rgm_sdrl.experiments.applying import match_files

    given = parser.parse_args(arguments)
    print(f"wrote {match_files(run, x, y, output, given.label, reading, given.one_to_one)} rows to {output}")
    return 0


def _sample(arguments: list[str]) -> int:
    parser = _Parser("sample", "Draw new rows from an RGM sampler, or parameters from a posterior.")
    parser.add_argument("-n", type=int, help="the number of rows (default: 1000)")
    parser.add_argument("--seed", type=int)
    parser.add_argument(
        "--given", action="append", default=[], metavar="COLUMN=VALUE | COLUMN=LOW..HIGH | FILE", help="may be repeated"
    )
    (run, output), reading = _applying(parser, arguments)
    from rgm_sdrl.experiments.applying import sample_file

    given = parser.parse_args(arguments)
    print(f"wrote {sample_file(run, given.n, output, given.seed, given.given, reading)} rows to {output}")
    return 0


def _impute(arguments: list[str]) -> int:
    parser = _Parser("impute", "Fill the gaps of a file's rows with an RGM sampler.")
    (run, source, output), reading = _applying(parser, arguments, "input")
    from rgm_sdrl.experiments.applying import impute_file

    cells, rows = impute_file(run, source, output, reading)
    print(f"filled {cells} cells, and wrote {rows} rows to {output}")
    return 0


def _output_root(overrides: list[str]) -> Path:
    return _path(_last_value(overrides, "output_root", "outputs"))


def _last_value(overrides: list[str], key: str, default: str) -> str:
    values = [word.partition("=")[2].strip("'\"") for word in overrides if word.startswith(f"{key}=")]
    return values[-1] if values else default


def _reproduce(arguments: list[str]) -> int:
    parser = _Parser("reproduce", "Run the sweeps behind a paper's table or figure, and report on them.")
    parser.add_argument("target", metavar="TARGET", help="all, or one that rgm-sdrl list shows")
    parser.add_argument(
        "overrides",
        nargs="*",
        help="such as budget=paper or seed=0,1,2. A value that the target sweeps, such as dataset=mnist, picks those "
        "cells. sdrl:method.lam=0.1 is for that method alone.",
    )
    parser.add_argument("--plan", action="store_true", help="list the runs and time a few steps of each; train nothing")
    parser.add_argument("-cd", "--config-dir", type=_path, help="your own configs, with targets in its published/")
    given = parser.parse_intermixed_args(arguments)
    from rgm_sdrl.experiments.reproducing import plan, reproduce

    budget = _last_value(given.overrides, "budget", "quick")
    overrides = [word for word in given.overrides if not word.startswith("budget=")]
    (plan if given.plan else reproduce)(given.target, budget, overrides, _output_root(overrides), given.config_dir)
    return 0


def _report(arguments: list[str]) -> int:
    parser = _Parser("report", "Write one HTML page of every target, or a table and a plot of one sweep.")
    parser.add_argument("words", nargs="*", metavar="SWEEP_DIR | output_root=DIR")
    parser.add_argument("-cd", "--config-dir", type=_path, help="also show the targets in its published/")
    given = parser.parse_intermixed_args(arguments)
    folders = [word for word in given.words if "=" not in word or Path(word).is_dir()]
    if folders:
        from rgm_sdrl.experiments.reports.sweeps import report_sweep

        print("\n\n".join(report_sweep(_path(folder)) for folder in folders))
    else:
        from rgm_sdrl.experiments.reports.page import write_page

        print(f"wrote {write_page(_output_root(given.words), given.config_dir)}")
    return 0


def _list(arguments: list[str]) -> int:
    parser = _Parser("list", "Show the options of each config group, and past runs.")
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
    parser = _Parser("explain", "Show a run's settings, defaults included, and where each came from.")
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("-cd", "--config-dir", type=_path)
    given = parser.parse_intermixed_args(arguments)
    from rgm_sdrl.experiments.explaining import explain_settings

    print(explain_settings(given.overrides, given.config_dir))
    return 0


_APPLYING: dict[str, Callable[[list[str]], int]] = {
    "transform": _transform,
    "inverse-transform": lambda arguments: _transform(arguments, inverse=True),
    "predict": _predict,
    "match": _match,
    "sample": _sample,
    "impute": _impute,
}
_COMMANDS = _APPLYING | {"reproduce": _reproduce, "report": _report, "list": _list, "explain": _explain}


def run(arguments: list[str]) -> int:
    """Carry out a command line, and return its exit status."""
    speak_plainly()
    try:
        if arguments and arguments[0] in _COMMANDS:
            with showing(arguments[0] != "reproduce"):  # whose jobs go by trainer.progress
                return _COMMANDS[arguments[0]](arguments[1:])
        if not arguments or {"-h", "--help", "help"} & set(arguments):
            print(HELP)
        elif arguments == ["--version"]:
            print(__version__)
        else:
            return _train(arguments)
    except BrokenPipeError:  # the reader, such as head, has seen enough
        sys.stdout = None
    except EXPECTED as error:
        print(f"error: {explain(error)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        again = "; without force=true it also keeps the jobs that finished" * ("force=true" in arguments)
        print(f"interrupted; the same command continues from the last checkpoint{again}", file=sys.stderr)
        return 130
    return 0


def main() -> None:
    # Importing torch and scikit-learn makes a million lasting objects. Searching them for garbage, again and again
    # and once more at exit, would be a quarter of a short command.
    if sys.argv[1:2] and sys.argv[1] in _APPLYING:
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    status = run(sys.argv[1:])
    gc.freeze()
    sys.exit(status)
