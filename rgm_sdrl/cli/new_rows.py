"""A new file's rows, as a saved model takes them."""

import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rgm_sdrl.cli.new_frames import column_names, feature_names
from rgm_sdrl.cli.new_images import read_images
from rgm_sdrl.columns.codecs import Number, Whole
from rgm_sdrl.columns.encoding import Encoding
from rgm_sdrl.columns.kinds import Kind
from rgm_sdrl.columns.schema import SHOWN_NAMES, Schema
from rgm_sdrl.errors import InputError, listed
from rgm_sdrl.experiments.store import run_of
from rgm_sdrl.files.annotated import obs_column, read_annotated
from rgm_sdrl.files.binary import read_sparse
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.tables import TableFile

log = logging.getLogger(__name__)
T = TypeVar("T")
#: The options of a training file that are tried on a new one. The others only settle its doubts.
_REUSED = ("separator", "skip_rows", "encoding", "sheet", "transpose")


def _identifiers(encoding: Encoding) -> list[Any]:
    return [encoding.schema.label(place) for place in encoding.schema.identifiers]


def _input_columns(table: TableFile, encoding: Encoding, ids: list[str]) -> tuple[list[str], list[Any]]:
    """The file's columns, and the model's names for them. A file with a header may lack the model's identifiers."""
    absent = [name for name in _identifiers(encoding) if table.grid.has_header and table.find(name) is None]
    names = [name for name in _kinds(encoding) if name not in absent]
    if absent and encoding.names:
        return table.require(list(map(str, names)), "this model"), names
    return _all_input_columns(table, encoding, ids), list(_kinds(encoding))


def _all_input_columns(table: TableFile, encoding: Encoding, ids: list[str]) -> list[str]:
    """By name, where both the model and the file have names; otherwise by position."""
    names = list(map(str, encoding.names or ()))
    named = not all(re.fullmatch(r"column\d+", name) for name in names)
    if table.grid.has_header:
        # A model without names still knows those that the commands write. Unnamed row names are called column1 too.
        choices = [names] if names else [feature_names(encoding.width), column_names(encoding.width)]
        for expected in choices:
            found = {table.find(name) for name in expected} - {None, *table.grid.index}
            if named or found:
                return table.require(expected, "this model")
    columns = _by_position(table, encoding, ids, named)
    shown = zip(columns[:SHOWN_NAMES], names or column_names(SHOWN_NAMES))
    mapping = ", ".join(f"{found} as {name}" for found, name in shown)
    more = ", and so on" if len(columns) > SHOWN_NAMES else ""
    log.info("Matching by position, for want of names: %s%s.", mapping, more)
    return columns


def _by_position(table: TableFile, encoding: Encoding, ids: list[str], named: bool) -> list[str]:
    columns = [name for name in table.names if name not in ids]
    if len(columns) == encoding.width:
        return columns
    if not table.grid.has_header:
        if len(table.names) == encoding.width:  # what looked like an id is a feature
            return table.names
        if not named and encoding.names and len(table.names) > encoding.width:
            return table.require(encoding.names, "this model")  # laid out as in training, target and all
    fix = "; if each column is a sample, set --transpose" if len(table.cells) == encoding.width else ""
    raise InputError(
        f"{table.path} has {len(columns)} columns to match by position, but the model takes {encoding.width}{fix}"
    )


def _id_columns(table: TableFile, encoding: Encoding, known_ids: list[str]) -> list[str]:
    """Those of the training file, or else any that look like ids."""
    known = [name for name in dict.fromkeys(map(table.find, known_ids)) if name]
    features = {table.find(name) for name in encoding.names or [] if name not in _identifiers(encoding)}
    return known or table.likely_ids([name for name in table.names if name not in features])


def _kinds(encoding: Encoding) -> dict[Any, Kind]:
    """Of each of the model's columns, by name or else by number."""
    codecs = encoding.schema.codecs or repeat(Number())
    return {name: codec.kind for name, codec in zip(encoding.names or range(encoding.width), codecs)}


def _read_columns(
    table: TableFile, encoding: Encoding, columns: list[str], names: list[Any], complete: bool = False
) -> pd.DataFrame:
    """The file's `columns` as the model's `names`: of their kinds, and with two-digit years in training's century."""
    kinds = _kinds(encoding)
    codecs = dict(zip(kinds, encoding.schema.codecs or ()))
    name_of = dict(zip(columns, names))
    table.settle_decimal(columns)
    table.check_whole([column for column, name in name_of.items() if isinstance(codecs.get(name), Whole)])
    table.last_years = {column: getattr(codecs.get(name), "last_year", None) for column, name in name_of.items()}
    kind_of = {column: kinds[name] for column, name in name_of.items()}
    return table.read(columns, kind_of, complete=columns if complete else ()).set_axis(names, axis=1)


def _read_table(
    table: TableFile, encoding: Encoding, known_ids: list[str], label: Any
) -> tuple[pd.DataFrame, pd.DataFrame]:
    labels = table.require(label, "--label")
    ids = [name for name in _id_columns(table, encoding, known_ids) if name not in labels] + labels
    columns, names = _input_columns(table, encoding, ids)
    frame = _read_columns(table, encoding, columns, names, encoding.complete)
    features = {column for column, name in zip(columns, names) if name not in _identifiers(encoding)}
    carried = table.ids([name for name in ids if name not in features or name in labels])
    return frame, carried.loc[frame.index]


def _read_given(table: TableFile, encoding: Encoding, known_ids: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    kinds = _kinds(encoding)
    found = {table.find(name): name for name in kinds if name not in _identifiers(encoding)}
    names = {column: name for column, name in found.items() if column is not None}
    if not names:
        raise InputError(f"{table.path} has none of the sampler's columns, such as {next(iter(kinds))!r}")
    ids = [name for name in _id_columns(table, encoding, known_ids) if name not in names]
    unknown = [name for name in table.names if name not in names and name not in ids]
    if unknown:
        log.warning("%s: left out, as the sampler has no such column: %s.", table.path.name, ", ".join(unknown))
    return _read_columns(table, encoding, list(names), list(names.values())), table.ids(ids)


def _read_with_the_rest(
    table: TableFile, encoding: Encoding, known_ids: list[str]
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    columns, names = _input_columns(table, encoding, _id_columns(table, encoding, known_ids))
    frame = _read_columns(table, encoding, columns, names)
    kinds = _kinds(encoding)
    typed = {column: frame[name] for column, name in zip(columns, names) if kinds[name] not in ("text", "empty")}
    spelt = table.ids([column for column in table.names if column not in typed]).loc[frame.index]
    return frame, pd.concat([pd.DataFrame(typed, frame.index), spelt], axis=1)[table.names], columns


def _training_facts(run: Path, side: int) -> tuple[dict[str, Any], list[str]]:
    """How the run read its file, and its id columns. A model that was saved from Python has neither."""
    stored = run_of(run)
    if stored is None:
        return {}, []
    facts = stored.result["data"]
    return dict(enumerate(facts["reading"])).get(side, {}), facts["id_columns"]


def _first_success(read: Callable[[ReadOptions], T], ways: list[ReadOptions]) -> T:
    """If every way fails, the first one's error is raised."""
    errors = []
    for number, way in enumerate(ways):
        if way in ways[:number]:
            continue
        try:
            return read(way)
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _read_as_in_training(
    path: Path, options: ReadOptions, encoding: Encoding, remembered: dict[str, Any], read: Callable[[TableFile], T]
) -> T:
    """Tries the file as it is, and with the options of the training file."""
    options = replace(options, remembered=remembered, known_names=frozenset(map(str, encoding.names or ())))
    unset = {key: remembered[key] for key in _REUSED if remembered.get(key) and not getattr(options, key)}
    as_before = replace(options, **unset)
    # Skipping rows comes last, since a file without titles would lose rows of data.
    keeping_rows = replace(as_before, skip_rows=options.skip_rows)
    # Names show whether a file was read rightly. Without them, only the way of the training file can be trusted.
    ways = [options, keeping_rows, as_before] if remembered.get("header", True) else [keeping_rows, options, as_before]
    return _first_success(lambda way: read(TableFile(path, way)), ways)


def read_rows(
    path: Path, encoding: Encoding, run: Path, side: int, options: ReadOptions, label: Any = None
) -> tuple[Any, pd.DataFrame | None]:
    """A file's rows as the model takes them, and their ids, then any `label`. The run's reading settles doubts."""
    remembered, ids = _training_facts(run, side)
    if len(encoding.shape) > 1:
        return read_images(path, encoding, options, remembered)
    path = existing_file(path, "the input's name")
    data = read_annotated(path, options.matrix or remembered.get("matrix"))
    if data is not None:
        labels = {name: obs_column(data, name, path).to_numpy() for name in listed(label)}
        return data, pd.DataFrame({"obs_name": data.obs_names} | labels)
    matrix = read_sparse(path, options.transpose)
    if matrix is None:
        read = partial(_read_table, encoding=encoding, known_ids=ids, label=label)
        return _read_as_in_training(path, options, encoding, remembered, read)
    if label is not None:
        raise InputError(f"{path} is a sparse matrix, with no column for --label")
    if encoding.names:
        log.info("Matching by position, since a sparse matrix has no names.")
    turned = remembered.get("transpose") and not options.transpose and matrix.shape[0] == encoding.width
    return matrix.T if turned else matrix, None


def read_given(path: Path, encoding: Encoding, run: Path, options: ReadOptions) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Those of a sampler's columns that the file has, and its ids."""
    remembered, ids = _training_facts(run, 0)
    read = partial(_read_given, encoding=encoding, known_ids=ids)
    return _read_as_in_training(path, options, encoding, remembered, read)


def read_trials(path: Path, width: int, names: list[Any] | None, run: Path, options: ReadOptions) -> Any:
    """One observation that is itself a table, with a row for each trial."""
    trial = Encoding(Schema(width, names), (width,), np.zeros(()), np.ones(()), complete=True)
    return read_rows(path, trial, run, 0, options)[0]


def read_whole(
    path: Path, encoding: Encoding, run: Path, options: ReadOptions
) -> tuple[pd.DataFrame, pd.DataFrame, list[str]]:
    """The model's columns; all the file's, with text as it is spelt; and the file's names for the former."""
    remembered, ids = _training_facts(run, 0)
    read = partial(_read_with_the_rest, encoding=encoding, known_ids=ids)
    return _read_as_in_training(existing_file(path, "the input's name"), options, encoding, remembered, read)


def read_nodes(path: Path, run: Path, side: int, options: ReadOptions) -> tuple[Any, pd.DataFrame | None]:
    """A graph, read as in training, and its nodes' names. A model from Python takes a mesh or a list of edges."""
    from rgm_sdrl.files.graphs import read_graph

    remembered, _ = _training_facts(run, side)
    path = existing_file(path, "the input's name")
    read = partial(read_graph, path, remembered.get("form") or "edges", remembered.get("lengths", False))
    trained_with = {name: value for name, value in remembered.items() if name not in ("form", "lengths")}
    as_before = replace(options, **trained_with | options.given())
    graph = _first_success(read, [as_before, options])
    assert graph is not None
    return graph, None if graph.node_names is None else pd.DataFrame({"node": graph.node_names})
