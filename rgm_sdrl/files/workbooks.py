"""One sheet of an xlsx workbook, as CSV, so that both take one path."""

import csv
import io
import warnings
import zipfile
from contextlib import closing
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import MAX_SHEET_CELLS, ReadOptions, check_size


def _holds_data(sheet: Any) -> bool:
    """Unlike a sheet of notes, it has several rows with a number in them."""
    rows = sheet.iter_rows(max_row=50, max_col=200, values_only=True)
    return sum(any(isinstance(cell, int | float) for cell in row) for row in rows) > 2


def _chosen(book: Any, path: Path, options: ReadOptions) -> Any:
    sheets = {sheet.title: sheet for sheet in book.worksheets}
    if options.sheet is None:
        shown = [sheet for sheet in sheets.values() if sheet.sheet_state == "visible"]
        filled = [s for s in shown if any(map(any, s.iter_rows(max_row=50, max_col=200, values_only=True)))] or shown[
            :1
        ]
        if len(found := filled if len(filled) == 1 else list(filter(_holds_data, filled))) == 1:
            return found[0]
    elif str(options.sheet) in sheets:
        return sheets[str(options.sheet)]
    raise InputError(f"{path} has the sheets {', '.join(sheets)}; choose one with {options.spell('sheet', 'NAME')}")


def sheet_as_csv(path: Path, options: ReadOptions) -> bytes:
    import openpyxl

    text, widest = io.StringIO(), 0
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(path, sum(member.file_size for member in archive.infolist()))
        with (
            warnings.catch_warnings(action="ignore"),
            closing(openpyxl.load_workbook(path, True, data_only=True)) as book,
        ):
            sheet, writer = _chosen(book, path, options), csv.writer(text)
            check_size(path, cells=(sheet.max_row or 0) * (sheet.max_column or 0), most_cells=MAX_SHEET_CELLS)
            sheet.reset_dimensions()  # some programs state them wrongly
            for count, row in enumerate(sheet.iter_rows(values_only=True), 1):
                widest = max(widest, len(row))
                check_size(path, cells=count * widest, most_cells=MAX_SHEET_CELLS)
                writer.writerow([*row, *[None] * (widest - len(row))])
    except InputError:
        raise
    except (zipfile.BadZipFile, ValueError, KeyError, SyntaxError) as error:
        raise InputError(f"{path} is not a readable xlsx workbook; save it again, or as CSV") from error
    return text.getvalue().encode()
