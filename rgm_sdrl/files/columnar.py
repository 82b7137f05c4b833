"""Parquet and Feather files, through Arrow."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.formats import PARQUET_SUFFIXES, SAVE_AS_A_TABLE
from rgm_sdrl.files.options import check_size

_PROBE_ROWS = 64
_BUFFER_BYTES = 65_536
_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.uint64(): pd.UInt64Dtype()}


def _check_sizes(file: parquet.ParquetFile, path: Path) -> None:
    facts = file.metadata
    stored = sum(facts.row_group(number).total_byte_size for number in range(facts.num_row_groups))
    check_size(path, stored, cells=facts.num_rows * facts.num_columns, columns=facts.num_columns)
    # A text that repeats is stored once, so only reading some rows shows the size.
    text = [column.name for column in file.schema if "BYTE_ARRAY" in column.physical_type]
    if text and facts.num_rows:
        start = next(file.iter_batches(_PROBE_ROWS, columns=text))
        sizes = [column.indices.nbytes if pa.types.is_dictionary(column.type) else column.nbytes for column in start]
        check_size(path, sum(sizes) / start.num_rows * facts.num_rows)


def _without_arrow_dtypes(table: pa.Table) -> pa.Table:
    """Whether pandas held a column in Arrow's memory or NumPy's is no part of the data."""
    facts: dict[str, Any] | None = table.schema.pandas_metadata
    if facts is None:
        return table
    for column in facts["columns"]:
        if str(column["numpy_type"]).endswith("[pyarrow]"):
            column["numpy_type"] = "object"
    return table.replace_schema_metadata({"pandas": json.dumps(facts)})


def _check_flat(schema: pa.Schema, path: Path) -> None:
    nested = [field.name for field in schema if pa.types.is_nested(field.type)]
    if nested:
        raise InputError(f"column {nested[0]!r} of {path} holds lists; give each value a column of its own")


def _parquet_table(path: Path) -> pa.Table:
    with parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
        _check_flat(file.schema_arrow, path)
        _check_sizes(file, path)
        return file.read()


def _feather_table(path: Path) -> pa.Table:
    """It states no size, so that is estimated from its first batch of rows."""
    with pa.OSFile(str(path)) as source:
        file = pa.ipc.open_file(source)
        _check_flat(file.schema, path)
        batches = file.num_record_batches
        if batches:
            first = file.get_batch(0)
            check_size(path, first.nbytes * batches, first.num_rows * first.num_columns * batches, first.num_columns)
        return file.read_all()


def _as_frame(table: pa.Table) -> pd.DataFrame:
    table = _without_arrow_dtypes(table)
    frame = table.to_pandas().rename(columns=str)
    for name, column in zip(table.column_names, table.columns):
        if column.null_count and column.type in _NULLABLE and name in frame.columns:  # floats would round them
            frame[name] = column.to_pandas(types_mapper=_NULLABLE.get).array
    return frame


def columnar_frame(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the columns that were its index."""
    is_parquet = path.suffix.lower() in PARQUET_SUFFIXES
    try:
        frame = _as_frame(_parquet_table(path) if is_parquet else _feather_table(path))
    except (InputError, MemoryError):
        raise
    except (ValueError, OSError, pa.ArrowException) as error:
        problem = "Parquet file; export it again" if is_parquet else f"Feather file; {SAVE_AS_A_TABLE}"
        raise InputError(f"{path} is not a readable {problem}") from error
    if not any(frame.index.names) and frame.index.equals(pd.RangeIndex(len(frame))):
        return frame, []
    names = [str(name or f"index{number or ''}") for number, name in enumerate(frame.index.names)]
    names = [f"index_{name}" if name in frame.columns else name for name in names]
    return frame.reset_index(names=names), names
