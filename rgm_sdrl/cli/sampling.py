"""The command `sample`: rows from a sampler, or parameters from a posterior."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.cli.new_frames import as_frame, as_its_kind, without_made_up
from rgm_sdrl.cli.new_rows import read_given, read_rows, read_trials
from rgm_sdrl.cli.opening import open_model
from rgm_sdrl.errors import InputError
from rgm_sdrl.experiments.destinations import check_output
from rgm_sdrl.files.binary import load_arrays
from rgm_sdrl.files.formats import ARRAY_SUFFIXES
from rgm_sdrl.files.options import ReadOptions, existing_file
from rgm_sdrl.files.writing import write_table
from rgm_sdrl.inference.posterior import Posterior

_DEFAULT_SAMPLES = 1000
#: A table, and the ids that go before its rows.
_WithIds = tuple[pd.DataFrame, pd.DataFrame | None]


@dataclass
class Request:
    folder: Path
    count: int | None
    #: A number of people, in place of the `count` of rows.
    groups: int | None
    seed: int | None
    #: COLUMN=VALUE words, or one file with a row for each sample.
    given: Sequence[str]
    options: ReadOptions

    @property
    def count_or_default(self) -> int:
        return _DEFAULT_SAMPLES if self.count is None else self.count

    @cached_property
    def file(self) -> Path | None:
        files = [word for word in self.given if "=" not in word or Path(word).is_file()]
        if files and len(self.given) > 1:
            raise InputError(f"--given takes one file, or values as COLUMN=VALUE, but {files[0]} comes with others")
        return existing_file(files[0], "--given") if files else None


def _given_value(text: str, is_text: bool) -> Any:
    """LOW..HIGH is a range, of which one end may be left out."""
    low, dots, high = text.partition("..")
    return (low or None, high or None) if dots and not is_text else text


def _given_values(words: Sequence[str], model: Any) -> dict[str, Any]:
    """A text column that is named again gets a choice of levels."""
    text_columns = set(map(str, model.columns_.index[model.columns_["kind"] == "text"]))
    values: dict[str, list[Any]] = {}
    for name, text in (word.split("=", 1) for word in words):
        values.setdefault(name, []).append(_given_value(text, name in text_columns))
        if len(values[name]) > 1 and name not in text_columns:
            raise InputError(f"--given names {name} twice; give a range as {name}=LOW..HIGH")
    return {name: each if len(each) > 1 else each[0] for name, each in values.items()}


def _from_sampler(sampler: Any, request: Request) -> _WithIds:
    if request.file is None:
        known: Any = _given_values(request.given, sampler) or None
        ids = None
        count = request.count_or_default
    else:
        known, ids = read_given(request.file, sampler.encoding_, request.folder, request.options)
        count = request.count or 1
    if request.groups is None:
        rows = sampler.sample(count, request.seed, given=known)
    else:  # each person gets a made-up id, and any number of rows
        rows, ids = sampler.sample(random_state=request.seed, given=known, groups=request.groups), None
    if isinstance(rows, pd.DataFrame) and rows.index.name is not None:  # it numbers people who had no column of ids
        ids = rows.index.to_frame(index=False)
        rows = rows.reset_index(drop=True)
    for name in sampler.columns_.query("kind == 'identifier'").index:
        rows[name] = as_its_kind(rows[name], "identifier")
    return without_made_up(as_frame(rows), sampler, ids), ids


def _observed(posterior: Posterior, request: Request) -> tuple[Any, pd.DataFrame | None]:
    """The observations, and their ids."""
    file, layout = request.file, posterior.x_layout_
    if not request.given:
        raise InputError(
            "a posterior needs an observation; give a file with --given, or each value as --given NAME=VALUE"
        )
    if file is None:
        return dict(word.split("=", 1) for word in request.given), None
    if len(layout.shape) == 1:
        return read_rows(file, posterior.input_encoding(), request.folder, 0, request.options)
    if file.suffix.lower() in ARRAY_SUFFIXES:
        return next(iter(load_arrays(file).values())), None
    if len(layout.shape) > 2:
        raise InputError(f"an observation has the shape {layout.shape}, which no table holds; give an npy file")
    return read_trials(file, layout.shape[1], layout.names, request.folder, request.options), None


def _from_posterior(posterior: Posterior, request: Request) -> _WithIds:
    """For each observation, and with its id or its row's number if there are several."""
    if request.groups is not None:
        raise InputError("--groups draws people from a sampler; give a posterior -n")
    observed, ids = _observed(posterior, request)
    observations = posterior.x_layout_.rows(observed)
    count = request.count_or_default
    samples = np.vstack([posterior.sample(count, x, request.seed) for x in observations])
    if ids is None or not ids.shape[1]:
        ids = pd.DataFrame({"observation": range(len(observations))}) if len(observations) > 1 else None
    frame = pd.DataFrame(samples, columns=posterior.theta_layout_.labels)
    return frame, None if ids is None else ids.iloc[np.arange(len(ids)).repeat(count)]


def sample_file(request: Request, destination: Path) -> int:
    """Returns the number of rows written."""
    if request.file is None and request.options.given():
        flag = next(iter(request.options.given())).replace("_", "-")
        raise InputError(f"--{flag} says how to read a file, but --given names none; leave it out")
    check_output(destination, request.folder, *([request.file] if request.file else []))
    model = open_model(request.folder, "sample")
    frame, ids = _from_posterior(model, request) if isinstance(model, Posterior) else _from_sampler(model, request)
    write_table(frame, destination, ids)
    return len(frame)
