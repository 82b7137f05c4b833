"""Any table file as a grid of cells: named columns, and rows numbered as in the file."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd
from pandas.api.types import is_string_dtype

from rgm_sdrl.errors import InputError
from rgm_sdrl.files import formats
from rgm_sdrl.files.binary import array_frame
from rgm_sdrl.files.columnar import columnar_frame
from rgm_sdrl.files.footers import footer_rows
from rgm_sdrl.files.formulas import unescaped
from rgm_sdrl.files.json_lines import json_rows
from rgm_sdrl.files.options import ReadOptions, check_size
from rgm_sdrl.files.packing import Content, content_of
from rgm_sdrl.files.stata import stata_frame
from rgm_sdrl.files.text import TextSource
from rgm_sdrl.files.workbooks import as_csv, read_sheet


@dataclass
class Grid:
    cells: pd.DataFrame
    has_header: bool
    #: The parser behind a text file, and the number there of each column.
    source: TextSource | None = None
    numbers: dict[str, int] = field(default_factory=dict)
    #: The columns that the file itself keeps as row names.
    index: list[str] = field(default_factory=list)

    def renamed(self, names: list[str]) -> "Grid":
        numbers = dict(zip(names, self.numbers.values()))
        return replace(self, cells=self.cells.set_axis(names, axis=1), numbers=numbers)

    def verbatim(self, names: list[str]) -> pd.DataFrame:
        """Some columns as the file spells them, so that 007 stays 007."""
        if self.source is None or not names:
            return self.cells[names]
        # Text without a missing value is as it was written, which spares a second reading.
        distinct = list(dict.fromkeys(names))
        changed = [name for name in distinct if not is_string_dtype(self.cells[name]) or self.cells[name].hasnans]
        if not changed:
            return self.cells[names]
        text = self.source.verbatim([self.numbers[name] for name in changed])
        text = text.loc[self.cells.index].set_axis(changed, axis=1)
        return pd.concat([self.cells[distinct].drop(columns=changed), text], axis=1)[names]


def _data_rows(cells: pd.DataFrame, source: TextSource) -> pd.DataFrame:
    """Without blank rows and the footer."""
    # Only a row that starts with a missing value can be empty, which spares a look at all the others.
    empty = cells.iloc[:, 0].isna().to_numpy(copy=True)
    if empty.any():
        empty[empty] = cells[empty].isna().all(axis=1)
    if empty.all():
        return cells[:0]
    filled = np.flatnonzero(~empty)[: -footer_rows(cells, empty, source) or None]
    kept = np.zeros(len(cells), bool)
    kept[filled] = True
    if source.options.flags and len(filled):
        # Applied to a file, a model answers each of its rows, and a row of missing values is one.
        inner = np.flatnonzero(empty[filled[0] : filled[-1]]) + filled[0]
        if inner.size:
            kept[inner] = source.width == 1 or source.cell_counts().reindex(cells.index[inner]) > 0
    cells = cells if kept.all() else cells[kept]
    if cells.iloc[:, -1].hasnans:
        source.check_short_rows(cells)
    return cells


def _no_rows(path: Path) -> InputError:
    return InputError(f"{path} has no rows; give a file with rows of data")


def _text_grid(source: TextSource) -> Grid:
    cells = _data_rows(source.parse(), source)
    if cells.empty:
        raise _no_rows(source.path)
    header = source.layout.header
    names = [*map(unescaped, header or ()), *[""] * source.width][: source.width]
    starts_empty = cells.iloc[0].isna().to_numpy()
    padding = {n for n, name in enumerate(names) if not name and starts_empty[n] and cells[n].isna().all()}
    numbers = [number for number in range(source.width) if number not in padding]
    named = [names[number] or f"column{place}" for place, number in enumerate(numbers, 1)]
    index = named[:1] if header and not names[numbers[0]] else []
    cells = cells[numbers] if padding else cells
    return Grid(cells.set_axis(named, axis=1), header is not None, source, dict(zip(named, numbers)), index)


def _csv_grid(text: bytes, path: Path, options: ReadOptions) -> Grid:
    content = Content(lambda: io.BytesIO(text), len(text), ".csv")
    return _text_grid(TextSource(path, content, replace(options, separator=",", encoding="utf-8")))


def _laid_out(options: ReadOptions, header: bool) -> ReadOptions:
    """For text that was written here, and so holds nothing but the table."""
    return replace(options, header=header, header_rows=None, skip_rows=0, skip_footer=0)


def _numbered_from_one(frame: pd.DataFrame) -> pd.DataFrame:
    return frame.set_axis(range(1, len(frame) + 1))


def _transposed(grid: Grid, path: Path, options: ReadOptions) -> Grid:
    """A first column of text names the new columns, and a header names the new rows."""
    cells = grid.cells
    check_size(path, columns=len(cells))
    named = cells.dtypes.iloc[0].kind == "O" or bool(grid.index)
    body = cells.iloc[:, 1:] if named else cells
    names = grid.verbatim([cells.columns[0]]).iloc[:, 0].astype(str).tolist() if named else None
    if all(dtype.kind in "iuf" for dtype in body.dtypes):
        frame = pd.DataFrame(body.to_numpy().T, columns=names or [f"column{n + 1}" for n in range(len(body))])
        if not grid.has_header:
            return Grid(_numbered_from_one(frame), named)
        frame.insert(0, "id", body.columns, allow_duplicates=True)
        return Grid(_numbered_from_one(frame), named, index=["id"])
    # A row of text, such as the target, has made text of every column: they are parsed again.
    frame = pd.DataFrame(grid.verbatim(list(body.columns)).to_numpy(object).T, body.columns, names)
    text = frame.to_csv(index=grid.has_header, index_label="id", header=named).encode()
    return _csv_grid(text, path, _laid_out(options, header=named))


def _checked(grid: Grid, path: Path) -> Grid:
    columns = grid.cells.columns
    if grid.cells.empty:
        raise _no_rows(path)
    if columns.has_duplicates:
        raise InputError(f"{path} has two columns named {columns[columns.duplicated()][0]!r}; rename one")
    return grid


def _upright_reader(path: Path, options: ReadOptions) -> Callable[[ReadOptions], Grid]:
    content = content_of(path)
    suffix = content.suffix
    if formats.is_delimited_text(path, suffix):
        return lambda options: _text_grid(TextSource(path, content, options))
    if suffix in formats.ARRAY_SUFFIXES:
        frame, named = array_frame(path)
        frame = frame if named else frame.rename(columns=lambda number: f"column{number + 1}")
        return lambda _: Grid(_numbered_from_one(frame), named)
    if suffix in formats.COLUMNAR_SUFFIXES:
        frame, index = columnar_frame(path)
        return lambda _: Grid(_numbered_from_one(frame), True, index=index)
    if suffix in formats.STATA_SUFFIXES:
        frame = stata_frame(path)
        return lambda _: Grid(_numbered_from_one(frame), True)
    if suffix in formats.SHEET_SUFFIXES:
        rows = read_sheet(path, options)
        return lambda options: _csv_grid(as_csv(rows, options.decimal_mark or "."), path, options)
    rows = json_rows(path, content, options)
    return lambda options: _csv_grid(as_csv(rows, options.decimal_mark or "."), path, _laid_out(options, header=True))


def grid_reader(path: Path, options: ReadOptions) -> Callable[[str], Grid]:
    """A function from a decimal mark to the file's grid. The mark may only show once the file has been parsed."""
    read_upright = _upright_reader(path, options)

    def read(decimal: str) -> Grid:
        settled = replace(options, decimal=decimal)
        grid = _checked(read_upright(settled), path)
        return _checked(_transposed(grid, path, settled), path) if options.transpose else grid

    return read
