"""Where the table lies in a text file, judged from its first rows: the separator, any titles, and the header."""

import csv
import io
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from rgm_sdrl.columns.kinds import GAP_MARKS
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.options import ReadOptions

#: A number in any convention.
_NUMERIC = re.compile("[+\u2212-]?(\\d[\\d.,'\xa0\u202f ]*|[.,]\\d+)([eE][+-]?\\d+)?")
PROBE_ROWS, _PROBE_COLUMNS = 200, 100
Rows = list[list[str]]


@dataclass
class Layout:
    separator: str
    #: The rows above the data, the header among them.
    skipped: int
    header: list[str] | None
    #: The first rows of data, as text.
    body: Rows


def _split(text: str, separator: str, skip: int, limit: int = PROBE_ROWS) -> Rows:
    lines = io.StringIO(text, newline="")
    spaced = (line.strip().replace("\t", " ") for line in lines)
    rows: Rows = []
    with suppress(csv.Error):  # the parser proper will name the row
        reader = csv.reader(spaced if separator == " " else lines, delimiter=separator, skipinitialspace=True)
        rows.extend([cell.strip() for cell in cells] for cells in islice(reader, skip, skip + limit))
    return rows


def _separator(text: str, skip: int, suffix: str) -> str:
    """The one that splits the most rows alike. Commas lose a tie, since they may be decimal marks."""

    def agreement(separator: str) -> float:
        widths = [len(cells) for cells in _split(text, separator, skip, 50) if any(cells)]
        return max(Counter(width for width in widths if width > 1).values(), default=0) / (len(widths) or 1)

    marks = [mark for mark in "\t;|," + " " * (suffix in (".txt", ".dat", ".data", ".tsv")) if mark in text]
    best = max(marks or ",", key=agreement)
    return best if agreement(best) > 0.3 else "\t" if suffix == ".tsv" else ","


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _has_numbers(cells: list[str]) -> bool:
    return any(map(_NUMERIC.fullmatch, cells[:_PROBE_COLUMNS]))


def _titles(rows: Rows) -> int:
    """Titles are narrow rows above a blank row and a header, or leading rows of text that are nearly empty."""
    width = Counter(_filled(cells) for cells in rows if any(cells)).most_common(1)[0][0]
    for index, cells in enumerate(rows[:30]):
        if index and not any(rows[index - 1]) and _filled(cells) >= max(width - 1, 2) and not _has_numbers(cells):
            return index
        if _filled(cells) >= width:
            break
    for index, cells in enumerate(rows):
        lone = (_filled(cells) == 1 and width > 1 and len(cells) != width - 1) or (
            _filled(cells) == 1 and " " in cells[0] and width > 1
        )
        remark = cells and cells[0].startswith(("# ", "sep=")) and len(cells) != len(rows[-1])
        if (
            any(cells)
            and not remark
            and (not ((lone and cells[0]) or 2 * _filled(cells) < width) or _has_numbers(cells))
        ):
            return index
    return next(index for index, cells in enumerate(rows) if any(cells))


def _has_header(first: list[str], body: Rows, options: ReadOptions) -> bool | None:
    """None where the file leaves doubt."""
    if options.known_names and 2 * len(options.known_names.intersection(first)) >= len(options.known_names):
        return True
    first = first[:_PROBE_COLUMNS]
    columns = [
        [cells[i] for cells in body if i < len(cells) and cells[i].lower() not in GAP_MARKS] for i in range(len(first))
    ]
    numeric = [2 * sum(bool(_NUMERIC.fullmatch(cell)) for cell in column) > len(column) for column in columns]
    above = [(cell, column) for cell, column, n in zip(first, columns, numeric) if n and cell.lower() not in GAP_MARKS]
    words = sum(not _NUMERIC.fullmatch(cell) for cell, _ in above)
    if not body:
        return not _has_numbers(first)
    if not above:  # all text: a header's names do not come again below
        return not any(cell in column for cell, column in zip(first, columns))
    if 2 * words > len(above):
        return True
    # Whole numbers, every one above a column of fractions.
    unlike = len(above) > 1 and all(cell.isdigit() and not all(map(str.isdigit, column)) for cell, column in above)
    if len(above) > 1 and [cell for cell, _ in above] == list(map(str, range(len(above)))):  # as pandas writes
        return (
            True
            if unlike and len(above) > 2 and options.remembered.get("header", True)
            else None
            if len(above) > 2
            else False
        )
    unlike &= len(body) > 9 and not any(cell.isdigit() for _, column in above for cell in column)
    names_text = any(
        cell.lower() not in GAP_MARKS and cell not in column and 2 * len(set(column)) < len(column)
        for cell, column, is_numeric in zip(first, columns, numeric)
        if not is_numeric
    )
    return None if words or names_text or unlike or first[0].casefold() in ("", "id", "name") else False


def find_layout(text: str, path: Path, suffix: str, options: ReadOptions) -> Layout:
    skip = options.skip_rows or 0
    separator = {"tab": "\t", "space": " "}.get(str(options.separator), options.separator)
    if separator is not None and len(str(separator)) != 1:
        raise InputError(f"the separator must be tab, space or one character, not {separator!r}")
    separator = str(separator or _separator(text, skip, suffix))
    rows = _split(text, separator, skip)
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty; give a file with rows of data")
    start = _titles(rows) if options.skip_rows is None else next(i for i, cells in enumerate(rows) if any(cells))
    first, *body = (cells for cells in rows[start:] if any(cells))
    one_more = all(len(cells) == len(first) + 1 for cells in body[:20]) and any(cells[-1] for cells in body)
    if one_more and not _has_numbers(first) and len({cells[0] for cells in body}) == len(body):
        first = ["", *first]  # R gives its row names no heading
    header = _has_header(first, body, options) if options.header is None else options.header
    if header is None and options.remembered.get("header") is not False:
        raise InputError(
            f"row {skip + start + 1} of {path} could be a header, or data with a stray cell; "
            f"set {options.spell('header', 'true')} or false"
        )
    return (
        Layout(separator, skip + start + 1, first, body)
        if header
        else Layout(separator, skip + start, None, [first, *body])
    )
