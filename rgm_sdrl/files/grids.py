"""A file as a grid of text cells, with its header found: CSV, TSV or xlsx."""

import csv
import io
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import pandas as pd

from rgm_sdrl.errors import InputError

#: A number in either decimal convention.
_NUMERIC = re.compile(r"[+-]?(\d[\d.,]*|[.,]\d+)([eE][+-]?\d+)?")
_TOTAL = re.compile(r"(grand )?totals?:?|sum|mean|average", re.IGNORECASE)
_PROBE_ROWS = 200
Row = tuple[int, list[str]]


@dataclass(frozen=True)
class ReadOptions:
    """How to read a table, where the file itself leaves doubt. None means: find out."""

    separator: str | None = None
    decimal: str | None = None
    header: bool | None = None
    skip_rows: int | None = None
    encoding: str = "utf-8-sig"
    sheet: str | None = None
    drop_invalid: bool = False
    #: Whether options are spelt as flags of a command, or as keys of a run.
    flags: bool = False

    def spell(self, option: str, value: str) -> str:
        if not self.flags:
            return f"dataset.{option}={value}"
        return f"--{option.replace('_', '-')}" + ("" if option == "drop_invalid" else f"={value}")


@dataclass
class Grid:
    #: Text cells, indexed by their row in the file, from 1.
    cells: pd.DataFrame
    has_header: bool
    #: The decimal mark, where the format or the user fixes it.
    decimal: str | None


def _parse(text: str, separator: str, skip: int, strict: bool) -> Iterator[Row]:
    """Without `strict`, a quote that is never closed swallows the rest of the file."""
    lines: Iterable[str] = islice(io.StringIO(text, newline=""), skip, None)
    if separator == " ":
        lines = (line.strip() for line in lines)
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict), skip + 1
    try:
        for cells in reader:
            yield start, cells
            start = skip + reader.line_num + 1
    except csv.Error as error:
        raise csv.Error(f"{error}, in row {start}") from error


def _separator(text: str, skip: int, suffix: str) -> str:
    """The one that splits the most rows alike. Commas lose a tie, since they may be decimal marks."""

    def agreement(separator: str) -> float:
        widths = [len(cells) for _, cells in islice(_parse(text, separator, skip, False), _PROBE_ROWS) if any(cells)]
        return max(Counter(width for width in widths if width > 1).values(), default=0) / (len(widths) or 1)

    best = max("\t;|," + (" " if suffix in (".txt", ".dat", ".data") else ""), key=agreement)
    return best if agreement(best) > 0.3 else "\t" if suffix == ".tsv" else ","


def _text_rows(path: Path, options: ReadOptions) -> list[Row]:
    try:
        text = path.read_bytes().decode(str(options.encoding))
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"{path} is not {str(options.encoding).removesuffix('-sig')} text; save it as UTF-8, or name its encoding, "
            f"as in {options.spell('encoding', 'cp1252')} or utf-16"
        ) from error
    if "\0" in text:
        raise InputError(f"{path} is not a text table; if it is UTF-16, set {options.spell('encoding', 'utf-16-le')}")
    skip = options.skip_rows or 0
    try:
        separator = {"tab": "\t", "space": " "}.get(str(options.separator), options.separator)
        return list(_parse(text, separator or _separator(text, skip, path.suffix.lower()), skip, strict=True))
    except (csv.Error, TypeError, ValueError) as error:
        raise InputError(f"{path} cannot be split into cells ({error}); check its quotes and its separator") from error


def _sheet_rows(path: Path, options: ReadOptions) -> list[Row]:
    try:
        sheets = pd.read_excel(path, None, header=None, dtype=str, na_filter=False, engine="openpyxl")
    except (zipfile.BadZipFile, ValueError, KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook; save it again, or as CSV") from error
    filled = {name: sheet for name, sheet in sheets.items() if not sheet.empty}
    if not filled:
        return []
    name = next(iter(filled)) if options.sheet is None and len(filled) == 1 else str(options.sheet)
    if name not in filled:
        raise InputError(f"{path} has the sheets {', '.join(filled)}; choose one with {options.spell('sheet', 'NAME')}")
    return list(enumerate(filled[name].to_numpy().tolist(), 1))[options.skip_rows or 0 :]


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _without_titles(rows: list[Row]) -> list[Row]:
    """A title is a leading row of text that fills under half of the table's width."""
    width = Counter(_filled(cells) for _, cells in rows[:_PROBE_ROWS]).most_common(1)[0][0]
    for index, (_, cells) in enumerate(rows):
        lone = _filled(cells) == 1 and width > 1 and cells[0] != ""
        if not (lone or 2 * _filled(cells) < width) or any(map(_NUMERIC.fullmatch, cells)):
            return rows[index:]
    return rows


def _has_header(rows: list[Row], path: Path, options: ReadOptions) -> bool:
    (line, first), body = rows[0], [cells for _, cells in rows[1:_PROBE_ROWS]]
    columns = [[cells[index] for cells in body if index < len(cells)] for index in range(len(first))]
    numeric = [2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in column) > len(column) for column in columns]
    above_numbers = [cell for cell, is_numeric in zip(first, numeric) if is_numeric and cell]
    words = sum(not _NUMERIC.fullmatch(cell) for cell in above_numbers)
    if not body:
        return False
    if not above_numbers:  # all text: a header's names do not come again below
        return not any(cell in column for cell, column in zip(first, columns))
    counting = [str(index) for index in range(len(above_numbers))]
    if 2 * words > len(above_numbers) or (len(above_numbers) > 2 and above_numbers == counting):  # as pandas writes
        return True
    names_text = any(
        cell not in column and 2 * len(set(column)) < len(column)
        for cell, column, is_numeric in zip(first, columns, numeric)
        if not is_numeric
    )
    # Such as `name,2019,2020`: whole numbers, every one above a column of fractions.
    names_numbers = (
        len(above_numbers) > 1
        and len(body) > 9
        and not all(numeric)
        and all(
            cell.isdigit() and not any(map(str.isdigit, column))
            for cell, column, is_numeric in zip(first, columns, numeric)
            if is_numeric
        )
    )
    if words or names_text or names_numbers or first[0].casefold() in ("", "id", "name"):
        raise InputError(
            f"row {line} of {path} could be a header, or data with a stray cell; "
            f"set {options.spell('header', 'true')} or false"
        )
    return False


def read_grid(path: Path, options: ReadOptions) -> Grid:
    workbook = path.suffix.lower() in (".xlsx", ".xlsm")
    stripped = (
        (line, [cell.strip() for cell in cells])
        for line, cells in (_sheet_rows if workbook else _text_rows)(path, options)
    )
    rows = [(line, cells) for line, cells in stripped if any(cells)]
    if not rows:
        raise InputError(f"{path} is empty; give a file with rows of data")
    if options.skip_rows is None:
        rows = _without_titles(rows)
    width = Counter(len(cells) for _, cells in rows).most_common(1)[0][0]
    if len(rows) == 1 and not any(map(_NUMERIC.fullmatch, rows[0][1])):
        raise InputError(f"{path} has a header but no rows; give a file with rows of data")
    line, last = rows[-1]
    if _TOTAL.fullmatch(last[0]) and sum(cells[0] == last[0] for _, cells in rows) == 1:
        raise InputError(f"row {line} of {path} is a summary ({last[0]!r}), not data; delete it")
    has_header = _has_header(rows, path, options) if options.header is None else options.header
    if has_header and len(rows[0][1]) == width - 1 and not any(cells[-1] for _, cells in rows[1:]):
        rows[0][1].append("")
    for line, cells in rows:
        if any(cells[width:]) or (
            len(cells) < width and has_header and line == rows[0][0] and _filled(rows[1][1]) > len(cells)
        ):
            raise InputError(
                f"row {line} of {path} has {len(cells)} cells where most have {width}; correct it, "
                f"or set {options.spell('separator', 'MARK')} or {options.spell('skip_rows', 'N')}"
            )
    frame = pd.DataFrame([cells[:width] for _, cells in rows], [line for line, _ in rows], dtype=object).fillna("")
    frame = frame.loc[:, (frame != "").any()]  # a spreadsheet pads with empty columns
    names = frame.iloc[0].tolist() if has_header else [""] * frame.shape[1]
    frame.columns = [name or f"column{number}" for number, name in enumerate(names, 1)]
    return Grid(frame.iloc[int(has_header) :].astype("string"), has_header, "." if workbook else options.decimal)
