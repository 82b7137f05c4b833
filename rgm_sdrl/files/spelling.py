"""Finds the columns of a text file in which pandas' numbers lose something that the file spells.

They are read again as text, and `columns.kinds.parse` decides what they are.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rgm_sdrl.files.options import EXACT_IN_FLOAT

_PROBE_ROWS = 2000
#: Codes are compared as bytes of this width, which spares a Python string for each cell.
CODE_DTYPE = "S24"


def mistyped(frame: pd.DataFrame) -> list[int]:
    """Columns that mix types, as pandas types each chunk of a file apart, and those of rounded long integers."""
    kinds = np.array([dtype.kind for dtype in frame.dtypes])
    mixed = [name for name in frame.columns[kinds == "O"] if pd.api.types.infer_dtype(frame[name]) != "string"]
    rounded = [name for name in frame.columns[kinds == "f"] if _beyond_exact(frame[name].to_numpy())]
    return mixed + rounded


def _beyond_exact(values: np.ndarray) -> bool:
    """Whether the largest value has as many digits as a long integer, of up to 128 bits."""
    return bool(EXACT_IN_FLOAT <= np.fmax.reduce(np.abs(values), initial=0) < 2.0**128)


def possible_codes(frame: pd.DataFrame) -> list[int]:
    """The numeric columns that start with whole numbers, or with values that mostly repeat."""
    numeric = frame.columns[[dtype.kind in "iuf" for dtype in frame.dtypes]]
    values = np.sort(frame.head(_PROBE_ROWS).to_numpy()[:, frame.columns.isin(numeric)].astype(float), axis=0)
    whole = ~(np.trunc(values) < values).any(axis=0)
    distinct = (values[:-1] < values[1:]).sum(axis=0)
    return numeric[whole | (2 * distinct < len(values))].tolist()


def has_padded_numbers(blocks: Iterable[str], separator: str, decimal: str) -> bool:
    """Whether any cell may be spelt like 007 or 3.10. One quick pass tells, and most files have none."""
    edge = rf'[\s"\x{{{ord(separator):x}}}]'
    pattern = rf"(^|{edge})(0[0-9][0-9{decimal}]*|[0-9]+[{decimal}][0-9]+0)({edge}|$)"
    return any(pc.match_substring_regex(pa.array([block]), pattern)[0].as_py() for block in blocks)


def padded_columns(chunks: Iterable[np.ndarray], decimal: str) -> np.ndarray:
    """Which columns have a leading zero, or a trailing one that no fixed number of decimals explains."""
    leading = trailing = np.array(False)
    fewest_decimals = np.array(np.inf)
    most_decimals = np.array(0)
    for cells in chunks:
        cells = np.strings.strip(cells)
        mark = np.strings.find(cells, decimal.encode())
        length = np.strings.str_len(cells)
        decimals = np.where(mark < 0, 0, length - mark - 1)
        whole_digits = np.where(mark < 0, length, mark)
        leading = leading | (np.strings.startswith(cells, b"0") & (whole_digits > 1)).any(axis=0)
        trailing = trailing | (np.strings.endswith(cells, b"0") & (decimals > 1)).any(axis=0)
        fewest_decimals = np.minimum(fewest_decimals, np.where(decimals > 0, decimals, np.inf).min(axis=0))
        most_decimals = np.maximum(most_decimals, decimals.max(axis=0))
    return leading | (trailing & (fewest_decimals < most_decimals))
