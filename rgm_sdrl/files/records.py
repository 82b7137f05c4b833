"""Files that hold one record after another: JSON Lines, and Stata's."""

import json
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.formats import SAVE_AS_A_TABLE
from rgm_sdrl.files.options import ReadOptions, check_size
from rgm_sdrl.files.packing import Content
from rgm_sdrl.files.text import decoded

_CHUNK_CELLS = 1_000_000


def _json_record(line: str, number: int, path: Path) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"line {number} of {path} is no JSON object; correct it, or {SAVE_AS_A_TABLE}")
    for name, value in record.items():
        if isinstance(value, list | dict):
            raise InputError(f"{name!r} in line {number} of {path} holds several values; give each a key of its own")
    return record


def json_rows(path: Path, content: Content, options: ReadOptions) -> list[list[Any]]:
    """The keys, in the order in which they first appear, and then each line's values."""
    check_size(path, content.size)
    names: dict[str, Any] = {}
    records = []
    with decoded(path, content, options) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                records.append(_json_record(line, number, path))
                names |= records[-1]
                check_size(path, cells=len(records) * len(names), columns=len(names))
    return [list(names), *([record.get(name) for name in names] for record in records)]


def _stata_chunks(path: Path) -> list[pd.DataFrame]:
    with pd.read_stata(path, iterator=True) as reader:
        width = len(reader.variable_labels())
        chunks = []
        rows = 0
        while True:
            try:
                chunk = reader.read(_CHUNK_CELLS // width + 1)
            except StopIteration:
                return chunks
            rows += len(chunk)
            check_size(path, cells=rows * width, columns=width)
            # Only some values of a column may have labels, so its cells decide its kind, as in any other file.
            chunks.append(chunk.astype(dict.fromkeys(chunk.select_dtypes("category"), object)))
            if chunk.empty:
                return chunks


def stata_frame(path: Path) -> pd.DataFrame:
    """Values that have labels are read as those."""
    check_size(path, path.stat().st_size)
    try:
        with warnings.catch_warnings(action="ignore", category=pd.errors.CategoricalConversionWarning):
            return pd.concat(_stata_chunks(path), ignore_index=True)
    except (InputError, MemoryError):
        raise
    except Exception as error:  # a damaged file fails in many ways
        raise InputError(f"{path} is not a readable Stata file; {SAVE_AS_A_TABLE}") from error
