"""pandas' many dtypes as the few that the package computes with, and back, by names that a saved model can hold."""

import base64
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from rgm_sdrl.columns.numerals import EXACT_LIMIT, exact_integers
from rgm_sdrl.errors import InputError

#: Starts the name of an Arrow type. Arrow's own serialization follows, as pandas cannot parse all that it prints.
_ARROW = "arrow:"
#: Starts the name of a dtype of sparse numbers. pandas cannot parse its own name for one with another fill value.
_SPARSE = "sparse:"
_NULLABLE = {pa.bool_(): pd.BooleanDtype()} | {
    pa.type_for_alias(f"{kind}{bits}".lower()): pd.api.types.pandas_dtype(f"{kind}{bits}")
    for kind in ("Int", "UInt")
    for bits in (8, 16, 32, 64)
}


def standard_column(column: pd.Series) -> pd.Series:
    """The same cells in a dtype that the package computes with.

    Those are NumPy's (but float16), the nullable ones, text, categories, zoned dates and periods.
    """
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if isinstance(column.dtype, pd.ArrowDtype):
        column = _from_arrow(column)
    if isinstance(column.dtype, pd.IntervalDtype):
        return column.astype("category")
    if column.dtype == np.float16:
        return column.astype(np.float32)
    return _from_objects(column) if column.dtype == object else column


def _from_arrow(column: pd.Series) -> pd.Series:
    cells = pa.array(column)
    if pa.types.is_nested(cells.type):
        raise InputError(f"column {column.name!r} holds several values in a cell; give each a column, or leave it out")
    converted = cells.to_pandas(types_mapper=_NULLABLE.get, date_as_object=False)
    return converted.set_axis(column.index).rename(column.name)


def _from_objects(column: pd.Series) -> pd.Series:
    held = pd.api.types.infer_dtype(column)
    if held == "decimal":
        return _from_decimals(column)
    if held in ("datetime", "timedelta", "period"):
        return column.infer_objects()
    return column


def _from_decimals(column: pd.Series) -> pd.Series:
    cells = column.to_numpy(object, na_value=None)
    floats = pd.Series(cells.astype(float), column.index, name=column.name)
    long = (floats.abs() >= EXACT_LIMIT).any() and not np.isinf(floats).any()
    if not long or any(cell != int(cell) for cell in cells if cell is not None):
        return floats
    numbers = [None if cell is None else int(cell) for cell in cells]
    integers = exact_integers(numbers)
    if integers is None:
        integers = pd.Series([None if number is None else str(number) for number in numbers], dtype=object)
    return integers.set_axis(column.index).rename(column.name)


def _zone_name(dtype: pd.DatetimeTZDtype) -> str:
    """A name that means the same zone on another machine."""
    try:
        name = pa.array(pd.Series([], dtype=dtype)).type.tz
    except (pa.ArrowException, TypeError, ValueError):  # a zone without a name, such as "this machine's"
        return "UTC"
    from_dateutil = type(dtype.tz).__module__.startswith("dateutil") and name[0] not in "+-"
    return f"dateutil/{name}" if from_dateutil else name


def dtype_name(dtype: Any) -> str:
    """What `named_dtype` takes."""
    if isinstance(dtype, pd.ArrowDtype):
        schema = pa.schema([("", dtype.pyarrow_dtype)])
        return _ARROW + base64.b64encode(schema.serialize().to_pybytes()).decode()
    if isinstance(dtype, pd.DatetimeTZDtype):
        return f"datetime64[{dtype.unit}, {_zone_name(dtype)}]"
    if isinstance(dtype, pd.StringDtype) and dtype.na_value is pd.NA:
        return f"string[{dtype.storage}]"
    if isinstance(dtype, pd.SparseDtype) and dtype.subtype.kind in "iuf":
        return f"{_SPARSE}{dtype.subtype} {dtype.fill_value}"
    if isinstance(dtype, pd.SparseDtype):
        return f"Sparse[{dtype.subtype}]"
    return str(dtype)


def named_dtype(name: str) -> Any:
    if name.startswith(_ARROW):
        schema = pa.ipc.read_schema(pa.py_buffer(base64.b64decode(name.removeprefix(_ARROW))))
        return pd.ArrowDtype(schema.types[0])
    if name.startswith(_SPARSE):
        subtype, fill = name.removeprefix(_SPARSE).split()
        return pd.SparseDtype(subtype, np.nan if fill in ("nan", "<NA>") else np.dtype(subtype).type(fill).item())
    dtype = pd.api.types.pandas_dtype(name)
    # pandas 3 calls its text "str". To pandas 2 that is NumPy's text, which spells a missing value "nan".
    return np.dtype(object) if dtype.kind == "U" else dtype


def original_type(column: pd.Series) -> str | None:
    """What `restored` needs to give cells this column's type again, if reading them changes it."""
    if column.dtype == object:
        held = pd.api.types.infer_dtype(column)
        return held if held in ("decimal", "date") else None
    converted = isinstance(column.dtype, pd.ArrowDtype | pd.SparseDtype | pd.IntervalDtype)
    return dtype_name(column.dtype) if converted or column.dtype == np.float16 else None


def restored(cells: pd.Series, original: str | None) -> Any:
    """The array of `cells`, in the type that `original_type` named."""
    if original == "decimal":
        return np.array([None if pd.isna(cell) else Decimal(str(cell)) for cell in cells], object)
    if original == "date":
        return cells.dt.date.to_numpy(object, na_value=None)
    if original is not None:
        dtype = named_dtype(original)
        if isinstance(dtype, pd.ArrowDtype):
            return _to_arrow(cells, dtype.pyarrow_dtype)
        cells = cells.astype(dtype)
    return cells.to_numpy() if cells.dtype == object else cells.array


def _to_arrow(cells: pd.Series, arrow_type: pa.DataType) -> pd.arrays.ArrowExtensionArray:
    if cells.isna().all():
        return pd.arrays.ArrowExtensionArray(pa.nulls(len(cells), arrow_type))
    if pa.types.is_decimal(arrow_type) and cells.dtype.kind == "f":
        largest = 10.0 ** (arrow_type.precision - arrow_type.scale) - 10.0**-arrow_type.scale
        cells = cells.clip(-largest, largest)
    elif pa.types.is_decimal(arrow_type):
        cells = cells.astype("string")
    return pd.arrays.ArrowExtensionArray(pa.array(cells, from_pandas=True).cast(arrow_type, safe=False))


def categories_from_text(labels: list[Any], name: str) -> pd.Index:
    """Categories such as intervals or dates, from what `str` made of them and the name of their dtype."""
    if name in ("decimal", "date"):
        cells = pd.Series(labels, dtype="datetime64[us]" if name == "date" else object)
        return pd.Index(restored(cells, name))
    dtype = named_dtype(name)
    if isinstance(dtype, pd.IntervalDtype):
        ends = [label[1:-1].split(", ") for label in labels]
        left, right = (pd.Index(side, dtype=object).astype(dtype.subtype) for side in zip(*ends))
        return pd.IntervalIndex.from_arrays(left, right, dtype.closed)
    return pd.Index(labels, dtype=dtype)
