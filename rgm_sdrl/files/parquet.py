"""Parquet files."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import parquet

from rgm_sdrl.errors import InputError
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


def _read(path: Path) -> pd.DataFrame:
    with parquet.ParquetFile(path, buffer_size=_BUFFER_BYTES, pre_buffer=False) as file:
        nested = [field.name for field in file.schema_arrow if pa.types.is_nested(field.type)]
        if nested:
            raise InputError(f"column {nested[0]!r} of {path} holds lists; give each value a column of its own")
        _check_sizes(file, path)
        table = _without_arrow_dtypes(file.read())
    frame = table.to_pandas().rename(columns=str)
    for name, column in zip(table.column_names, table.columns):
        if column.null_count and column.type in _NULLABLE and name in frame.columns:  # floats would round them
            frame[name] = column.to_pandas(types_mapper=_NULLABLE.get).array
    return frame


def parquet_frame(path: Path) -> tuple[pd.DataFrame, list[str]]:
    """The table, and the columns that were its index."""
    try:
        frame = _read(path)
    except (InputError, MemoryError):
        raise
    except (ValueError, OSError, pa.ArrowException) as error:
        raise InputError(f"{path} is not a readable Parquet file; export it again") from error
    if not any(frame.index.names) and frame.index.equals(pd.RangeIndex(len(frame))):
        return frame, []
    names = [str(name or f"index{number or ''}") for number, name in enumerate(frame.index.names)]
    names = [f"index_{name}" if name in frame.columns else name for name in names]
    return frame.reset_index(names=names), names
