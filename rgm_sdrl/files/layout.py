"""Where the table lies in a text file, judged from its first rows: the separator, comments, titles and the header."""

import io
from collections import Counter
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.headers import Rows, has_header, has_numbers
from rgm_sdrl.files.options import ReadOptions
from rgm_sdrl.files.splitting import split_rows

_PROBE_ROWS = 200
_SEPARATOR_PROBE_ROWS = 50
_MOST_TITLE_ROWS = 30
#: The share of rows that a separator must split alike.
_LEAST_AGREEMENT = 0.3
_SPACED_SUFFIXES = (".txt", ".dat", ".data", ".tsv")


@dataclass
class Layout:
    separator: str
    #: The rows above the data, with the comments and the header.
    skipped: int
    #: The lines of comments that the file starts with.
    comments: int
    header: list[str] | None
    #: The first rows of data, as text.
    body: Rows


def _rows(lines: list[str], separator: str, skip: int = 0, limit: int = _PROBE_ROWS) -> Rows:
    return list(islice(split_rows(lines, separator), skip, skip + limit))


def _separator(lines: list[str], suffix: str, options: ReadOptions) -> str:
    """The one that splits the most rows alike. Commas lose a tie, since they may be decimal marks."""
    if options.separator is not None:
        given = {"tab": "\t", "space": " "}.get(str(options.separator), str(options.separator))
        if len(given) != 1:
            raise InputError(f"the separator must be tab, space or one character, not {given!r}")
        return given

    def agreement(separator: str) -> float:
        rows = _rows(lines, separator, options.skip_rows or 0, _SEPARATOR_PROBE_ROWS)
        widths = [len(cells) for cells in rows if any(cells)]
        return max(Counter(width for width in widths if width > 1).values(), default=0) / (len(widths) or 1)

    marks = "\t;|, " if suffix in _SPACED_SUFFIXES else "\t;|,"
    best = max([mark for mark in marks if any(mark in line for line in lines)] or ",", key=agreement)
    if agreement(best) > _LEAST_AGREEMENT:
        return best
    return "\t" if suffix == ".tsv" else ","


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _marked_lines(lines: list[str]) -> int:
    """How many leading lines are blank or start with #. None count if all do, as in a table of colours."""
    marked = list(takewhile(lambda line: line.startswith("#") or not line.strip(), lines))
    has_marks = any(line.strip() for line in marked)
    return len(marked) if has_marks and len(marked) < len(lines) else 0


def _comments(lines: list[str], marked: int, separator: str) -> int:
    """Those of the marked lines that are no part of the table, whose header or first rows may start with # too."""
    below = [cells for cells in _rows(lines[marked:], separator) if any(cells)]
    if not below or (not has_numbers(below[0]) and any(map(has_numbers, below))):  # a header follows
        return marked
    width = Counter(map(len, below)).most_common(1)[0][0]
    while marked:
        line = lines[marked - 1]
        cells = next(split_rows([line], separator), [])
        is_prose = line.startswith("# ") and (separator == " " or width == 1)
        if len(cells) != width or is_prose:
            break
        marked -= 1
        if not has_numbers(cells):  # the header
            break
    return marked


def _is_title(cells: list[str], width: int) -> bool:
    """A row of text that is nearly empty."""
    if cells[0].startswith("sep=") and _filled(cells) == 1:
        return True
    if has_numbers(cells):
        return False
    # One cell short of the table's width, it may be R's header, which leaves out the row names.
    alone = _filled(cells) == 1 and width > 1 and cells[0] != "" and (len(cells) != width - 1 or " " in cells[0])
    return alone or 2 * _filled(cells) < width


def _first_filled(rows: Rows) -> int:
    return next(index for index, cells in enumerate(rows) if any(cells))


def _titles(rows: Rows) -> int:
    """Titles are narrow rows above a blank row and a header, or leading rows of text that are nearly empty."""
    width = Counter(_filled(cells) for cells in rows if any(cells)).most_common(1)[0][0]
    for index, cells in enumerate(rows[:_MOST_TITLE_ROWS]):
        after_blank = index > 0 and not any(rows[index - 1])
        if after_blank and _filled(cells) >= max(width - 1, 2) and not has_numbers(cells):
            return index
        if _filled(cells) >= width:
            break
    for index, cells in enumerate(rows):
        if not any(cells):
            continue
        is_remark = cells[0].startswith("# ") and len(cells) != len(rows[-1])
        if not is_remark and not _is_title(cells, width):
            return index
    return _first_filled(rows)


def _lacks_row_names(first: list[str], body: Rows) -> bool:
    """R gives its row names no heading."""
    one_more = all(len(cells) == len(first) + 1 for cells in body[:20]) and any(cells[-1] for cells in body)
    return one_more and not has_numbers(first) and len({cells[0] for cells in body}) == len(body)


def _header_rows(rows: Rows, options: ReadOptions) -> int:
    """The row of names, and any of units or questions. A new file may lack those that the training file had."""
    if options.header_rows is not None:
        return options.header_rows
    count = options.remembered.get("header_rows") or 1
    further = rows[1:count]
    return count if all(any(cells) and not has_numbers(cells) for cells in further) else 1


def find_layout(text: str, path: Path, suffix: str, options: ReadOptions) -> Layout:
    lines = io.StringIO(text, newline="").readlines()
    marked = _marked_lines(lines) if options.skip_rows is None else 0
    separator = _separator(lines[marked:], suffix, options)
    comments = _comments(lines, marked, separator) if marked else 0
    rows = _rows(lines[comments:], separator, options.skip_rows or 0)
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty; give a file with rows of data")
    titles = _titles(rows) if options.skip_rows is None else _first_filled(rows)
    above = comments + (options.skip_rows or 0) + titles
    rows = rows[titles:]
    first, *body = (cells for cells in rows if any(cells))
    if _lacks_row_names(first, body):
        first = ["", *first]
    header = options.header
    if header is None:
        header = options.header_rows is not None or has_header(first, body, options)
    if header is None and options.remembered.get("header") is not False:
        raise InputError(
            f"row {above + 1} of {path} could be a header, or data with a stray cell; "
            f"set {options.spell('header', 'true')} or false"
        )
    if not header:
        return Layout(separator, above, comments, None, [first, *body])
    header_rows = _header_rows(rows, options)
    return Layout(
        separator, above + header_rows, comments, first, [cells for cells in rows[header_rows:] if any(cells)]
    )
