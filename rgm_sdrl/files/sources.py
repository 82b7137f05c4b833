"""Any table file as a grid of cells: named columns, and rows numbered as in the file."""

import io
import re
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.binary import array_frame, parquet_frame
from rgm_sdrl.files.options import ReadOptions, check_size
from rgm_sdrl.files.text import TextSource, unpacking
from rgm_sdrl.files.workbooks import sheet_as_csv

_SUMMARY = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|mean|average|median)(:| ?[±(].*)?")
_UNREAD = (".xls", ".ods", ".json", ".h5", ".h5ad", ".rds", ".bz2", ".xz", ".tar", ".pkl")


@dataclass
class Grid:
    cells: pd.DataFrame
    has_header: bool
    #: The parser behind a text file, and the number there of each column.
    source: TextSource | None = None
    numbers: dict[str, int] = field(default_factory=dict)
    #: The columns that the file itself keeps as row names.
    index: list[str] = field(default_factory=list)


def unescaped(text: str) -> str:
    """Less the apostrophe that keeps a spreadsheet from running it."""
    return text[1:] if re.match(r"' *[=+@-]", text) else text


def _footer(cells: pd.DataFrame, empty: np.ndarray, path: Path, options: ReadOptions) -> int:
    """How many filled rows at the end are notes, set off by a blank row. A summary is refused, since it may be data."""
    places = np.flatnonzero(~empty)
    tail = cells.iloc[places[-6:], :50].to_numpy(object)
    rows = [[cell for cell in row if not pd.isna(cell)] for row in tail]
    lone = [len(row) == 1 and isinstance(row[0], str) and " " in row[0].strip() and cells.shape[1] > 1 for row in rows]
    notes = next((count for count, is_lone in enumerate(lone[::-1]) if not is_lone), 0)
    apart = notes and empty[places[-notes] - 1]
    for count, row in reversed(list(enumerate(rows[::-1], 1))):
        label = row[0] if row and isinstance(row[0], str) else ""
        column = cells.iloc[:, int(pd.notna(tail[-count]).argmax())]
        summary = _SUMMARY.fullmatch(label.strip()) and (column == label).sum() == 1 and count < len(places)
        if summary or (count == notes and not apart and cells.shape[1] > 2):
            raise InputError(
                f"row {cells.index[places[-count]]} of {path} is a {'summary' if summary else 'note'} "
                f"({label[:40]!r}), "
                f"not data; delete it, or set {options.spell('skip_footer', str(count))} (0 keeps it)"
            )
    return notes if apart else 0


def _text_grid(source: TextSource, decimal: str = ".") -> Grid:
    cells, options, header = source.parse(decimal), source.options, source.layout.header
    # Only a row that starts with a gap can be empty, which spares a look at all the others.
    empty = cells.iloc[:, 0].isna().to_numpy(copy=True)
    if empty.any():
        empty[empty] = cells[empty].isna().all(axis=1)
    if empty.all():
        raise InputError(f"{source.path} has no rows; give a file with rows of data")
    footer = _footer(cells, empty, source.path, options) if options.skip_footer is None else options.skip_footer
    filled = np.flatnonzero(~empty)[: -footer or None]
    kept = np.isin(np.arange(len(cells)), filled) if empty.any() or footer else ~empty
    if options.flags and len(filled) and (inner := np.flatnonzero(empty[filled[0] : filled[-1]]) + filled[0]).size:
        # Applied to a file, a model answers each of its rows, and a row of gaps is one.
        kept[inner] = ~np.isin(cells.index[inner], source.blank_lines()) | (cells.shape[1] == 1)
    cells = cells if kept.all() else cells[kept]
    names = [*map(unescaped, header or ()), *[""] * source.width][: source.width]
    padding = (
        [n for n, name in enumerate(names) if not name and pd.isna(cells.iat[0, n]) and cells[n].isna().all()]
        if len(cells)
        else []
    )
    numbers = [number for number in range(source.width) if number not in padding]
    named = [names[number] or f"column{place}" for place, number in enumerate(numbers, 1)]
    index = named[:1] if header and not names[numbers[0]] else []
    cells = (cells.drop(columns=padding) if padding else cells).set_axis(named, axis=1)
    return Grid(cells, header is not None, source, dict(zip(named, numbers)), index)


def _from_csv(content: bytes, path: Path, options: ReadOptions) -> Grid:
    options = replace(options, separator=",", encoding="utf-8")
    return _text_grid(TextSource(path, lambda: io.BytesIO(content), len(content), ".csv", options))


def _transposed(grid: Grid, path: Path, options: ReadOptions) -> Grid:
    """A first column of text names the new columns, and a header names the new rows."""
    check_size(path, columns=len(grid.cells))
    cells = grid.cells
    named = cells.dtypes.iloc[0].kind == "O" or bool(grid.index)
    body = cells.iloc[:, int(named) :]
    names = verbatim(grid, [cells.columns[0]]).iloc[:, 0].astype(str).tolist() if named else None
    if all(dtype.kind in "iuf" for dtype in body.dtypes):
        frame = pd.DataFrame(body.to_numpy().T, columns=names or [f"column{n + 1}" for n in range(len(body))])
        if grid.has_header:
            frame.insert(0, "id", body.columns, allow_duplicates=True)
        return Grid(frame.set_axis(range(1, len(frame) + 1)), named, index=["id"] * grid.has_header)
    # A row of text, such as the target, has made text of every column: they are parsed again.
    frame = pd.DataFrame(verbatim(grid, list(body.columns)).to_numpy(object).T, body.columns, names)
    content = frame.to_csv(index=grid.has_header, index_label="id", header=named).encode()
    return _from_csv(content, path, replace(options, header=named, skip_rows=0, skip_footer=0))


def verbatim(grid: Grid, names: list[str]) -> pd.DataFrame:
    """Some columns as the file spells them, so that 007 stays 007."""
    if grid.source is None or not names:
        return grid.cells[names]
    numbers = [grid.numbers[name] for name in names]
    return grid.source.parse(verbatim=numbers).loc[grid.cells.index, numbers].set_axis(names, axis=1).fillna("")


def with_decimal_comma(grid: Grid) -> Grid:
    return grid if grid.source is None else _text_grid(grid.source, ",")


def read_grid(path: Path, options: ReadOptions) -> Grid:
    opener, size, suffix = unpacking(path)
    packed = suffix != path.suffix.lower()
    if suffix in _UNREAD or (packed and suffix in (".xlsx", ".parquet", ".npy", ".npz")):
        raise InputError(f"{path} is not read as it is; unpack it, or save it as CSV, TSV, xlsx, Parquet, npy or npz")
    if suffix in (".npy", ".npz"):
        frame, named = array_frame(path)
        frame = frame if named else frame.rename(columns=lambda number: f"column{number + 1}")
        grid = Grid(frame.set_axis(range(1, len(frame) + 1)), named)
    elif suffix in (".parquet", ".pq"):
        frame, index = parquet_frame(path)
        grid = Grid(frame.set_axis(range(1, len(frame) + 1)), True, index=index)
    elif suffix in (".xlsx", ".xlsm"):
        grid = _from_csv(sheet_as_csv(path, options), path, options)
    else:
        grid = _text_grid(TextSource(path, opener, size, suffix, options))
    if grid.cells.empty:
        raise InputError(f"{path} has no rows; give a file with rows of data")
    grid = _transposed(_checked(grid, path), path, options) if options.transpose else grid
    return _checked(grid, path)


def _checked(grid: Grid, path: Path) -> Grid:
    if (columns := grid.cells.columns).has_duplicates:
        raise InputError(f"{path} has two columns named {columns[columns.duplicated()][0]!r}; rename one")
    return grid
