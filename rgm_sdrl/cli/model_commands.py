"""The arguments of the commands that apply a saved model."""

import argparse
from collections.abc import Callable
from functools import partial

from rgm_sdrl.cli.parsing import Parser, as_path
from rgm_sdrl.files.options import ReadOptions


def _parse(parser: Parser, arguments: list[str], *inputs: str) -> tuple[argparse.Namespace, ReadOptions]:
    """Adds the run, its input files, the output, and how to read."""
    parser.add_argument("run", type=as_path, help="a run's folder, or a saved model")
    for name in inputs:
        parser.add_argument(name, type=as_path)
    parser.add_argument("-o", "--output", type=as_path, required=True)
    add = parser.add_argument_group("how to read a file, where it leaves doubt").add_argument
    flags = [
        add("--separator", help="a character, tab or space"),
        add("--decimal", choices=("point", "comma")),
        add("--header", choices=("true", "false")),
        add("--header-rows", type=int, help="2 if a row of units follows the names"),
        add("--skip-rows", type=int, help="rows above the table"),
        add("--skip-footer", type=int, help="rows below the table"),
        add("--encoding"),
        add("--day-first", choices=("true", "false"), help="for dates such as 01/02/2024"),
        add("--transpose", action="store_true", help="each column of the file is a sample"),
        add("--sheet"),
        add("--matrix", help="of an .h5ad file: raw, or a name in obsm or layers"),
        add("--drop-invalid", action="store_true", help="drop rows with an empty or unreadable cell"),
    ]
    given = parser.parse_args(arguments)
    reading = {flag.dest: getattr(given, flag.dest) for flag in flags}
    reading |= {name: reading[name] and reading[name] == "true" for name in ("header", "day_first")}
    return given, ReadOptions(flags=True, **reading)


def _wrote(rows: int, given: argparse.Namespace) -> int:
    print(f"wrote {rows} rows to {given.output}")
    return 0


def _transform(arguments: list[str], inverse: bool = False) -> int:
    parser = Parser("inverse-transform" if inverse else "transform", "Apply a saved model to a file's rows.")
    given, reading = _parse(parser, arguments, "input")
    from rgm_sdrl.cli.applying import transform_file

    return _wrote(transform_file(given.run, given.input, given.output, inverse, reading), given)


def _levels(text: str) -> list[float]:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is no list of numbers; write them as 0.05,0.95") from None


def _predict(arguments: list[str]) -> int:
    parser = Parser("predict", "Predict y with SDRL.")
    parser.add_argument("--quantiles", type=_levels, default=[], help="of a numeric y, such as 0.05,0.95")
    given, reading = _parse(parser, arguments, "input")
    from rgm_sdrl.cli.applying import predict_file

    return _wrote(predict_file(given.run, given.input, given.output, reading, given.quantiles), given)


def _match(arguments: list[str]) -> int:
    parser = Parser("match", "Find each row of x its nearest row of y, by an aligner.")
    parser.add_argument("--label", help="a column of y, to carry over to x")
    parser.add_argument("--one-to-one", action="store_true", help="no row of y is taken twice")
    given, reading = _parse(parser, arguments, "x", "y")
    from rgm_sdrl.cli.applying import match_files

    return _wrote(match_files(given.run, given.x, given.y, given.output, given.label, reading, given.one_to_one), given)


def _sample(arguments: list[str]) -> int:
    parser = Parser("sample", "Draw new rows from an RGM sampler, or parameters from a posterior.")
    size = parser.add_mutually_exclusive_group()
    size.add_argument("-n", type=int, help="the number of rows (default: 1000)")
    size.add_argument("--groups", type=int, help="the number of people, each with a whole history")
    parser.add_argument("--seed", type=int)
    parser.add_argument(
        "--given", action="append", default=[], metavar="COLUMN=VALUE | COLUMN=LOW..HIGH | FILE", help="may be repeated"
    )
    given, reading = _parse(parser, arguments)
    from rgm_sdrl.cli.sampling import Request, sample_file

    request = Request(given.run, given.n, given.groups, given.seed, given.given, reading)
    return _wrote(sample_file(request, given.output), given)


def _impute(arguments: list[str]) -> int:
    given, reading = _parse(Parser("impute", "Fill the gaps of a file's rows with an RGM sampler."), arguments, "input")
    from rgm_sdrl.cli.applying import impute_file

    cells, rows = impute_file(given.run, given.input, given.output, reading)
    print(f"filled {cells} cells, and wrote {rows} rows to {given.output}")
    return 0


COMMANDS: dict[str, Callable[[list[str]], int]] = {
    "transform": _transform,
    "inverse-transform": partial(_transform, inverse=True),
    "predict": _predict,
    "match": _match,
    "sample": _sample,
    "impute": _impute,
}
