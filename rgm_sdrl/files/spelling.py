"""Finds the columns of a text file in which pandas' numbers lose something that the file spells.

They are read again as text, and `columns.kinds.parse` decides what they are.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rgm_sdrl.columns.numerals import EXACT_LIMIT

_PROBE_ROWS = 2000


def mistyped(frame: pd.DataFrame) -> list[int]:
    """Columns that mix types, as pandas types each chunk of a file apart, and those of rounded long integers."""
    kinds = np.array([dtype.kind for dtype in frame.dtypes])
    mixed = [name for name in frame.columns[kinds == "O"] if pd.api.types.infer_dtype(frame[name]) != "string"]
    rounded = [name for name in frame.columns[kinds == "f"] if _beyond_exact(frame[name].to_numpy())]
    return mixed + rounded


def _beyond_exact(values: np.ndarray) -> bool:
    """Whether the largest value has as many digits as a long integer, of up to 128 bits."""
    return bool(EXACT_LIMIT <= np.fmax.reduce(np.abs(values), initial=0) < 2.0**128)


def shown_codes(rows: list[list[str]]) -> set[int]:
    """The columns with a leading zero in these first rows. They need not be parsed as numbers at all."""
    return {place for cells in rows for place, cell in enumerate(cells) if cell[:1] == "0" and cell[1:2].isdigit()}


def possible_codes(frame: pd.DataFrame) -> tuple[list[int], list[int]]:
    """The columns that start with whole numbers, and those that may hold versions. 3.05 can only be a decimal."""
    numeric = np.array([dtype.kind in "iuf" for dtype in frame.dtypes])
    values = frame.head(_PROBE_ROWS).to_numpy()[:, numeric].astype(float)
    fractions = np.abs(np.modf(values)[0]).round(9)
    whole = ~(fractions > 0).any(axis=0)
    decimal = ((fractions > 0) & (fractions < 0.1)).any(axis=0) | (values < 0).any(axis=0)
    names = frame.columns[numeric]
    return names[whole].tolist(), names[~whole & ~decimal].tolist()


class LeadingZeros:
    """Cells such as 007."""

    pattern = "0[0-9]+"
    #: Cells are compared as bytes of a fixed width, which spares a Python string for each.
    dtype = "S2"

    def columns(self, chunks: Iterable[np.ndarray]) -> np.ndarray:
        return np.any([((cells >= b"00") & (cells <= b"09")).any(axis=0) for cells in chunks], axis=0)


@dataclass
class TrailingZeros:
    """Cells such as 3.10, where no fixed number of decimals explains the zero."""

    decimal: str
    dtype = "S16"

    @property
    def pattern(self) -> str:
        return f"[0-9]+[{self.decimal}][0-9]+0"

    def columns(self, chunks: Iterable[np.ndarray]) -> np.ndarray:
        padded = []
        fewest = []
        most = []
        for cells in chunks:
            cells = np.strings.rstrip(cells)
            mark = np.strings.find(cells, self.decimal.encode())
            decimals = np.where(mark < 0, 0, np.strings.str_len(cells) - mark - 1)
            padded.append((np.strings.endswith(cells, b"0") & (decimals > 1)).any(axis=0))
            fewest.append(np.where(decimals > 0, decimals, np.inf).min(axis=0))
            most.append(decimals.max(axis=0))
        return np.any(padded, axis=0) & (np.min(fewest, axis=0) < np.max(most, axis=0))


def has_cell(blocks: Iterable[str], pattern: str, separator: str) -> bool:
    """Whether any cell may match. One quick pass tells, and in most files none does."""
    edge = rf'[\s"\x{{{ord(separator):x}}}]'
    cell = f"(^|{edge}){pattern}({edge}|$)"
    return any(pc.match_substring_regex(pa.array([block]), cell)[0].as_py() for block in blocks)
