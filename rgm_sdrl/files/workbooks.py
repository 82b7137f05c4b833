"""One sheet of an xlsx workbook, as CSV, so that both take one path."""

import csv
import io
import re
import warnings
import zipfile
from contextlib import closing
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import MAX_SHEET_CELLS, ReadOptions, check_size

_PROBE_BYTES = 2_000_000
_CELL_TAG = re.compile(rb"<(\w+:)?c[ >]")
#: Cells of one column that are merged: the column, and the first and last row.
_MERGED_DOWN = re.compile(rb'mergeCell ref="([A-Z]+)([0-9]+):\1([0-9]+)"')
_PADDED_FORMAT = re.compile("00+")


def _check_sizes(archive: zipfile.ZipFile, path: Path) -> None:
    """From the start of each sheet, since openpyxl would take minutes to reach the limit."""
    check_size(path, sum(member.file_size for member in archive.infolist()))
    for member in archive.infolist():
        if member.filename.startswith("xl/worksheets/") and member.file_size > _PROBE_BYTES:
            with archive.open(member) as sheet:
                cells_per_byte = len(_CELL_TAG.findall(sheet.read(_PROBE_BYTES))) / _PROBE_BYTES
            check_size(path, cells=cells_per_byte * member.file_size, most_cells=MAX_SHEET_CELLS)


def _corner(sheet: Any) -> Any:
    return sheet.iter_rows(max_row=50, max_col=200, values_only=True)


def _holds_data(sheet: Any) -> bool:
    """Unlike a sheet of notes, it has several rows with a number in them."""
    return sum(any(isinstance(cell, int | float) for cell in row) for row in _corner(sheet)) > 2


def _chosen(book: Any, path: Path, options: ReadOptions) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet is not None:
        found = [sheet for title, sheet in sheets.items() if title == str(options.sheet)]
    else:
        shown = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
        found = [sheet for sheet in shown if any(map(any, _corner(sheet)))] or shown[:1]
        if len(found) > 1:
            found = list(filter(_holds_data, found))
    if len(found) != 1:
        raise InputError(f"{path} has the sheets {', '.join(sheets)}; choose one with {options.spell('sheet', 'NAME')}")
    return found[0]


def _value(cell: Any) -> Any:
    """A code such as 00501 is often stored as a number, with a format that pads it."""
    if type(cell.value) is int and cell.has_style and _PADDED_FORMAT.fullmatch(cell.number_format):
        return str(cell.value).zfill(len(cell.number_format))
    return cell.value


def _stored_values(sheet: Any, path: Path, awaits_calculation: bool) -> tuple[list[list[Any]], set[tuple[int, int]]]:
    """The rows, and the places of the cells that may be formulas which nothing has computed.

    A library that writes a formula stores no value, or it stores 0 and asks the spreadsheet to calculate on opening.
    """
    from openpyxl.cell.read_only import EMPTY_CELL

    check_size(path, cells=(sheet.max_row or 0) * (sheet.max_column or 0), most_cells=MAX_SHEET_CELLS)
    sheet.reset_dimensions()  # some programs state them wrongly
    placeholders = (None, 0) if awaits_calculation else (None,)
    rows: list[list[Any]] = []
    doubtful = set()
    widest = 0
    for cells in sheet.iter_rows():
        widest = max(widest, len(cells))
        check_size(path, cells=(len(rows) + 1) * widest, most_cells=MAX_SHEET_CELLS)
        rows.append(list(map(_value, cells)))
        for cell in cells:
            if cell.value in placeholders and cell is not EMPTY_CELL and cell.data_type == "n":
                doubtful.add((cell.row, cell.column))
    for row in rows:
        row.extend([None] * (widest - len(row)))
    return rows, doubtful


def _fill_merged(rows: list[list[Any]], sheet: Any) -> None:
    """A value that spans several rows is stored only in the first."""
    from openpyxl.utils import column_index_from_string

    with sheet._get_source() as source:  # a sheet that is only read has no public list of merged cells
        blocks = iter(lambda: source.read(_PROBE_BYTES), b"")
        spans = {span for pair in pairwise(chain([b""], blocks)) for span in _MERGED_DOWN.findall(b"".join(pair))}
    for letters, first, last in spans:
        column = column_index_from_string(letters.decode()) - 1
        spanned = rows[int(first) - 1 : int(last)]
        for row in spanned:
            row[column : column + 1] = spanned[0][column : column + 1]


def _refuse_formulas(sheet: Any, places: set[tuple[int, int]], path: Path) -> None:
    sheet.reset_dimensions()
    for cells in sheet.iter_rows(max_row=max(places)[0]):
        for cell in cells:
            if cell.data_type == "f" and (cell.row, cell.column) in places:
                raise InputError(
                    f"cell {cell.coordinate} of {path} holds a formula without a stored value; "
                    "open the file in a spreadsheet, recalculate it and save it"
                )


def read_sheet(path: Path, options: ReadOptions) -> list[list[Any]]:
    import openpyxl

    try:
        with zipfile.ZipFile(path) as archive:
            _check_sizes(archive, path)
            # openpyxl gives this flag as set where the file does not have it.
            awaits_calculation = b'fullCalcOnLoad="1"' in archive.read("xl/workbook.xml")
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            with closing(openpyxl.load_workbook(path, read_only=True, data_only=True)) as book:
                sheet = _chosen(book, path, options)
                rows, doubtful = _stored_values(sheet, path, awaits_calculation)
                _fill_merged(rows, sheet)
            if doubtful:
                with closing(openpyxl.load_workbook(path, read_only=True)) as book:
                    _refuse_formulas(book[sheet.title], doubtful, path)
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook; save it again, or as CSV") from error
    return rows


def as_csv(rows: list[list[Any]], decimal: str) -> bytes:
    """Cells that are stored as numbers get the mark `decimal`, so that they read alike with those typed as text."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [str(cell).replace(".", decimal) if isinstance(cell, float) else cell for cell in row] for row in rows
    )
    return text.getvalue().encode()
