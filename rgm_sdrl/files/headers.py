"""Whether a table's first row holds names or data."""

import re
from collections.abc import Callable

import numpy as np

from rgm_sdrl.columns.kinds import MISSING_MARKS
from rgm_sdrl.files.options import PROBE_COLUMNS, ReadOptions
from rgm_sdrl.graphs.edge_lists import named_ends

Rows = list[list[str]]
#: A number in any convention.
_NUMERIC = re.compile("[+\u2212-]?(\\d[\\d.,'\xa0\u202f ]*|[.,]\\d+)([eE][+-]?\\d+)?")
_YEAR = re.compile(r"(18|19|20)\d\d|2100")
#: Below this many rows, the first may differ from all others by chance.
_ENOUGH_ROWS = 10


def _is_number(cell: str) -> bool:
    return bool(_NUMERIC.fullmatch(cell))


def _is_missing(cell: str) -> bool:
    return cell.lower() in MISSING_MARKS


def has_numbers(cells: list[str]) -> bool:
    return any(map(_is_number, cells[:PROBE_COLUMNS]))


def _numbers(cells: list[str]) -> np.ndarray:
    """All NaN, unless all are numbers."""
    try:
        return np.array([float(cell.replace(",", ".")) for cell in cells])
    except ValueError:
        return np.full(len(cells), np.nan)


def _steps(cells: list[str]) -> np.ndarray:
    return np.diff(_numbers(cells))


def _ordered(cells: list[str]) -> bool:
    steps = _steps(cells)
    return bool((steps > 0).all() or (steps < 0).all())


def _evenly_spaced(cells: list[str]) -> bool:
    return _ordered(cells) and len(set(_steps(cells).round(9))) == 1


def _all_years(cells: list[str]) -> bool:
    return all(map(_YEAR.fullmatch, cells))


def _lies_apart(cell: str, column: list[str]) -> bool:
    """Whether it is beyond the column's range, by more than any gap within that range."""
    numbers = _numbers([cell, *column])
    others = np.sort(numbers[1:])
    if len(others) < 2:
        return False
    distance = max(others[0] - numbers[0], numbers[0] - others[-1])
    return bool(distance.round(9) > np.diff(others).max().round(9))


def _numbers_are_names(first: list[str], body: Rows, options: ReadOptions, is_sheet: bool) -> bool | None:
    """Of the numeric columns alone. Years, wavelengths and doses show an order that the rows below them lack."""
    columns = [[cell for cell in column if not _is_missing(cell)] for column in zip(*body)]

    def stands_out(pattern: Callable[[list[str]], bool]) -> bool:
        return pattern(first) and not any(map(pattern, body))

    whole_above_fractions = len(first) > 1 and all(
        name.isdigit() and not all(map(str.isdigit, column)) for name, column in zip(first, columns)
    )
    if len(first) > 2 and first == list(map(str, range(len(first)))):  # as pandas numbers its columns
        return True if whole_above_fractions and options.remembered.get("header", True) else None
    if len(first) > 1 and _all_years(first) and _ordered(first):
        mostly_years = 2 * sum(map(_all_years, body)) > len(body)
        if not mostly_years:
            return True if stands_out(_all_years) and options.remembered.get("header", True) else None
    is_ordered = len(first) > 1 and _ordered(first)
    if is_sheet and is_ordered:  # few sheets have no header, so there it takes less to raise doubt
        return None
    if len(body) < _ENOUGH_ROWS:
        return False
    if is_ordered and all(map(_lies_apart, first, columns)):
        return None
    if stands_out(_all_years) or (len(first) > 2 and (stands_out(_ordered) or stands_out(_evenly_spaced))):
        return None
    if whole_above_fractions and not any(cell.isdigit() for column in columns for cell in column):
        return None
    return False


def has_header(first: list[str], body: Rows, options: ReadOptions, is_sheet: bool) -> bool | None:
    """None where the file leaves doubt."""
    if options.known_names and 2 * len(options.known_names.intersection(first)) >= len(options.known_names):
        return True
    first = first[:PROBE_COLUMNS]
    if not body:
        return not has_numbers(first)
    body = [(cells + [""] * len(first))[: len(first)] for cells in body]
    columns = [[cell for cell in column if not _is_missing(cell)] for column in zip(*body)]
    is_numeric = [2 * sum(map(_is_number, column)) > len(column) for column in columns]
    places = [place for place, cell in enumerate(first) if is_numeric[place] and not _is_missing(cell)]
    if not places:  # all text: a header's names do not come again below
        return not any(cell in column for cell, column in zip(first, columns))
    words = sum(not _is_number(first[place]) for place in places)
    if 2 * words > len(places):
        return True
    if words:
        return None
    first_numbers, *body_numbers = ([cells[place] for place in places] for cells in (first, *body))
    verdict = _numbers_are_names(first_numbers, body_numbers, options, is_sheet)
    if verdict is not False:
        return verdict
    new_among_categories = any(
        not numeric and not _is_missing(cell) and cell not in column and 2 * len(set(column)) < len(column)
        for cell, column, numeric in zip(first, columns, is_numeric)
    )
    return None if new_among_categories or first[0].casefold() in ("", "id", "name") else False


def edges_have_header(first: list[str], body: Rows) -> bool | None:
    """None where the file leaves doubt. Nodes are arbitrary, so no order among numbers says anything."""
    if first[0] == "" or named_ends(first):
        return True
    columns = [[cell for cell in column if not _is_missing(cell)] for column in zip(*body)]
    above_numbers = [cell for cell, column in zip(first, columns) if column and all(map(_is_number, column))]
    if first == list(map(str, range(len(first)))):  # as pandas numbers its columns
        return False if len(first) == 2 and all(map(has_numbers, columns)) else None
    if all(_is_number(cell) or _is_missing(cell) for cell in above_numbers):
        return False
    return None if has_numbers(first) else True
