"""Reads a user's table into typed columns: numbers, text and ids."""

import logging
import re
import unicodedata
import zipfile
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import NUMBER, as_numbers, as_text, is_text
from rgm_sdrl.errors import InputError, check_choice, check_count, check_flag
from rgm_sdrl.files.grids import Grid, ReadOptions, read_grid

log = logging.getLogger(__name__)

_ID_NAME = re.compile(r"(?i:(.*[ _.-])?id|index|unnamed: 0)|.*[a-z](Id|ID)")


def _folded(name: Any) -> str:
    return " ".join(unicodedata.normalize("NFKC", str(name)).casefold().split())


def load_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        loaded = np.load(path, allow_pickle=False)
        return {"x": loaded} if isinstance(loaded, np.ndarray) else dict(loaded)
    except (ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged, or holds pickled objects; save plain arrays with numpy") from error


def existing_file(path: Any, option: str) -> Path:
    if path is None:
        raise InputError(f"{option} is not set; name your file, as in {option}=FILE")
    file = Path(str(path)).expanduser()
    if not file.is_file():
        raise InputError(f"there is no file {file}; check {option}")
    return file


def _array_grid(path: Path) -> Grid:
    arrays = load_arrays(path)
    if (
        len(arrays) > 1
        and len({array.shape for array in arrays.values()}) == 1
        and next(iter(arrays.values())).ndim == 1
    ):
        frame, has_header = pd.DataFrame(arrays), True
    elif len(arrays) == 1 and (array := next(iter(arrays.values()))).ndim in (1, 2):
        frame, has_header = pd.DataFrame(array.astype(array.dtype.newbyteorder("="))), array.dtype.names is not None
        if not has_header:
            frame.columns = [f"column{number + 1}" for number in range(frame.shape[1])]
    else:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise InputError(f"{path} holds {shapes}, not one table; save one 2-D array, or use dataset=arrays")
    return Grid(frame.set_axis(range(1, len(frame) + 1)), has_header, ".")


def _parquet_grid(path: Path) -> Grid:
    try:
        frame = pd.read_parquet(path)
    except (ValueError, OSError) as error:
        raise InputError(f"{path} is not a readable Parquet file; export it again") from error
    for name, column in frame.items():
        if column.dtype == object and not column.map(pd.api.types.is_scalar).all():
            raise InputError(f"column {name!r} of {path} holds lists; give each value a column of its own")
    frame = frame.reset_index(drop=not any(frame.index.names)).rename(columns=str)
    return Grid(frame.set_axis(range(1, len(frame) + 1)), True, ".")


class TableFile:
    """A file's columns, typed on request."""

    def __init__(self, path: Path, options: ReadOptions) -> None:
        check_choice(options.spell("decimal", "MARK"), options.decimal, (None, ".", ",", "comma", "point"))
        check_choice(options.spell("header", "VALUE"), options.header, (None, True, False))
        check_flag("drop_invalid", options.drop_invalid)
        if options.skip_rows is not None:
            check_count("skip_rows", options.skip_rows, 0)
        suffix = path.suffix.lower()
        if suffix in (".xls", ".ods", ".json", ".gz", ".zip", ".h5", ".h5ad"):
            raise InputError(f"{suffix} files are not read; save {path.name} as CSV, TSV, xlsx, Parquet, npy or npz")
        readers = {".npy": _array_grid, ".npz": _array_grid, ".parquet": _parquet_grid, ".pq": _parquet_grid}
        grid = readers[suffix](path) if suffix in readers else read_grid(path, options)
        self.path, self.options, self.cells, self.has_header = path, options, grid.cells, grid.has_header
        self.names: list[str] = list(self.cells.columns)
        #: How many rows `read` has dropped.
        self.dropped = 0
        if self.cells.empty:
            raise InputError(f"{path} has no rows; give a file with rows of data")
        if self.cells.columns.has_duplicates:
            name = self.cells.columns[self.cells.columns.duplicated()][0]
            raise InputError(f"{path} has two columns named {name!r}; rename one")
        self.decimal = {"comma": ",", "point": "."}.get(str(grid.decimal), grid.decimal) or self._decimal_mark()

    def _decimal_mark(self) -> str:
        cells = pd.concat([column for _, column in self.cells.items()])
        commas = cells[cells.str.contains(",", regex=False) & cells.str.fullmatch(NUMBER[","])]
        points = cells.str.contains(".", regex=False) & cells.str.fullmatch(NUMBER["."])
        if len(commas) <= points.sum():
            return "."
        if commas.str.fullmatch(r"[+-]?[1-9][0-9]{0,2},[0-9]{3}").all():
            raise InputError(
                f"the comma in {commas.iloc[0]!r} (row {commas.index[0]} of {self.path}) could mark decimals or "
                f"thousands; set {self.options.spell('decimal', 'comma')}, or save numbers without thousands marks"
            )
        return ","

    def find(self, name: Any) -> str | None:
        """The column of that name, in any letter case."""
        if str(name) in self.cells.columns:
            return str(name)
        matches = [column for column in self.names if _folded(column) == _folded(name)]
        return matches[0] if len(matches) == 1 else None

    def require(self, names: Any, purpose: str) -> list[str]:
        """Columns by name, or by number from 1, or from -1 for the last."""
        columns = []
        for name in [] if names is None else names if isinstance(names, list) else [names]:
            column = self.find(name)
            if column is None and isinstance(name, int) and 0 < abs(name) <= len(self.names):
                column = self.names[name - 1 if name > 0 else name]
            if column is None:
                shown = ", ".join(self.names[:15]) + ", ..." * (len(self.names) > 15)
                hint = (
                    ""
                    if self.has_header
                    else f"; if its first row is a header, set {self.options.spell('header', 'true')}"
                )
                raise InputError(f"{self.path} has no column {name!r} for {purpose}; it has {shown}{hint}")
            columns.append(column)
        return columns

    def _categories(self, name: str) -> pd.Series:
        """One program writes 2.0 where another writes 2."""
        return as_text(self.cells[name]).str.replace(r"^(-?[0-9]+)[.,]0$", r"\1", regex=True).replace("", None)

    def is_text(self, name: str) -> bool:
        return is_text(self.cells[name], self.decimal)

    def likely_ids(self, candidates: Iterable[str]) -> list[str]:
        """Columns named like an id, text that never repeats, and an unnamed first column of row numbers."""

        def is_id(name: str) -> bool:
            if _ID_NAME.fullmatch(name):
                return True
            if self.has_header and name == self.names[0] == "column1" and not self.is_text(name):
                numbers = as_numbers(self.cells[name], self.decimal)
                return numbers.is_unique and bool((numbers % 1 == 0).all())
            return self.is_text(name) and as_text(self.cells[name]).is_unique

        return [name for name in candidates if is_id(name)]

    def read(self, names: Sequence[str], text: Collection[str]) -> pd.DataFrame:
        """The columns `names`, as numbers unless they are in `text`, indexed by their row in the file."""
        columns = {
            name: self._categories(name) if name in text else as_numbers(self.cells[name], self.decimal)
            for name in names
        }
        frame = pd.DataFrame(columns)
        invalid = frame.isna()
        if invalid.any(axis=None) and not self.options.drop_invalid:
            row = invalid.any(axis=1).idxmax()
            name = invalid.loc[row].idxmax()
            cell = as_text(self.cells[name])[row]
            ignore = "" if self.options.flags else ", leave the column out with dataset.ignore"
            fault = f"holds {cell[:40]!r}, not a plain number" if cell else "is empty"
            raise InputError(
                f"row {row}, column {name!r} of {self.path} {fault}; "
                f"correct it{ignore}, or drop such rows with {self.options.spell('drop_invalid', 'true')}"
            )
        self.dropped = int(invalid.any(axis=1).sum())
        if self.dropped == len(frame):
            raise InputError(
                f"every row of {self.path} has an invalid cell, most often in column {invalid.sum().idxmax()!r}"
            )
        if self.dropped:
            log.warning(
                "Dropped %d of the %d rows of %s, for an empty or invalid cell.", self.dropped, len(frame), self.path
            )
        return frame.dropna().astype(dict.fromkeys(set(text) & set(names), "category"))
