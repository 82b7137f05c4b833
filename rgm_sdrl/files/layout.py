"""Where the table lies in a text file, judged mostly from its first rows: separator, comments, titles and header."""

import io
from collections import Counter
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass
from itertools import islice, takewhile
from pathlib import Path
from typing import IO

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.formats import SHEET_SUFFIXES
from rgm_sdrl.files.headers import Rows, edges_have_header, has_header, has_numbers
from rgm_sdrl.files.options import ReadOptions, check_size
from rgm_sdrl.files.packing import Content
from rgm_sdrl.files.quotes import UNQUOTED_SEPARATORS, quotes_cells
from rgm_sdrl.files.splitting import split_rows

_PROBE_ROWS = 200
_SEPARATOR_PROBE_ROWS = 50
_MOST_TITLE_ROWS = 30
#: The share of rows that a separator must split alike.
_LEAST_AGREEMENT = 0.3
_COMMENT_MARKS = ("#", "%")
_PROSE_MARKS = ("# ", "% ")
_MOST_NUMBERS_OF_A_SIZE = 3


@dataclass
class Layout:
    separator: str
    #: Whether quotation marks enclose cells, or are plain text.
    quoted: bool
    #: The rows above the data, with the comments and the header.
    skipped: int
    #: The lines of comments that the file starts with.
    comments: int
    header: list[str] | None
    #: The first rows of data, as text.
    body: Rows


def _rows(lines: list[str], separator: str, quoted: bool, skip: int = 0, limit: int = _PROBE_ROWS) -> Rows:
    return list(islice(split_rows(lines, separator, quoted), skip, skip + limit))


def _separator(lines: list[str], suffix: str, options: ReadOptions) -> str:
    """The one that splits the most rows alike. Commas lose a tie, since they may be decimal marks."""
    if options.separator is not None:
        given = {"tab": "\t", "space": " "}.get(str(options.separator), str(options.separator))
        if len(given) != 1:
            raise InputError(f"the separator must be tab, space or one character, not {given!r}")
        return given

    def share_alike(separator: str, quoted: bool) -> float:
        rows = _rows(lines, separator, quoted, options.skip_rows or 0, _SEPARATOR_PROBE_ROWS)
        widths = [len(cells) for cells in rows if any(cells)]
        return max(Counter(width for width in widths if width > 1).values(), default=0) / (len(widths) or 1)

    def agreement(separator: str) -> float:
        return share_alike(separator, True) or (separator in UNQUOTED_SEPARATORS and share_alike(separator, False))

    marks = "\t;|," if suffix == ".csv" else "\t;|, "  # a CSV file of one column may hold phrases
    best = max([mark for mark in marks if any(mark in line for line in lines)] or ",", key=agreement)
    if agreement(best) > _LEAST_AGREEMENT:
        return best
    return "\t" if suffix == ".tsv" else ","


def _filled(cells: list[str]) -> int:
    return len(cells) - cells.count("")


def _marked_lines(lines: list[str]) -> int:
    """How many leading lines are blank or start with # or %. None count if all do, as in a table of colours."""
    marked = list(takewhile(lambda line: line.startswith(_COMMENT_MARKS) or not line.strip(), lines))
    has_marks = any(line.strip() for line in marked)
    return len(marked) if has_marks and len(marked) < len(lines) else 0


def _comments(lines: list[str], marked: int, separator: str, quoted: bool) -> int:
    """Those of the marked lines that are no part of the table, whose header or first rows may start so too."""
    below = [cells for cells in _rows(lines[marked:], separator, quoted) if any(cells)]
    if not below or (not has_numbers(below[0]) and any(map(has_numbers, below))):  # a header follows
        return marked
    width = Counter(map(len, below)).most_common(1)[0][0]
    while marked:
        line = lines[marked - 1]
        cells = next(split_rows([line], separator), [])
        is_prose = line.startswith(_PROSE_MARKS) and (separator == " " or width == 1)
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
        is_remark = cells[0].startswith(_PROSE_MARKS) and len(cells) != len(rows[-1])
        if not is_remark and not _is_title(cells, width):
            return index
    return _first_filled(rows)


def _gives_the_size(rows: Rows, count_rows_below: Callable[[], int]) -> bool:
    """Whether the first row is no row of the table, but holds its size, as in files of word vectors or of edges."""
    first, *body = (cells for cells in rows if any(cells))
    numbers = " ".join(first).split()
    if not body or len(numbers) > _MOST_NUMBERS_OF_A_SIZE or not all(map(str.isdecimal, numbers)):
        return False
    widths = set(map(len, body))
    if len(first) in widths:
        return False
    # Vectors are often cut off after the commonest words, and then only their width still agrees.
    if len(numbers) == 2 and widths == {int(numbers[1]) + 1} and not has_numbers(body[0][:1]):
        return True
    return count_rows_below() in map(int, numbers)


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


def _has_header(first: list[str], body: Rows, path: Path, options: ReadOptions) -> bool | None:
    if options.header is not None:
        return options.header
    if options.header_rows is not None:
        return True
    if options.is_edge_list:
        return edges_have_header(first, body)
    return has_header(first, body, options, is_sheet=path.suffix.lower() in SHEET_SUFFIXES)


def find_layout(
    head: str, opened: Callable[[], AbstractContextManager[IO[str]]], path: Path, content: Content, options: ReadOptions
) -> Layout:
    """`head` is the start of the text. Where that cannot settle a question, all of it is `opened`."""
    lines = io.StringIO(head, newline="").readlines()
    marked = _marked_lines(lines) if options.skip_rows is None else 0
    separator = _separator(lines[marked:], content.suffix, options)
    cells_in_head = sum(map(len, split_rows(lines[marked:], separator)))
    check_size(path, cells=cells_in_head * content.size / (len(head.encode()) or 1))  # before all of it is searched
    quoted = quotes_cells(opened, path, separator, marked)
    comments = _comments(lines, marked, separator, quoted) if marked else 0
    rows = _rows(lines[comments:], separator, quoted, options.skip_rows or 0)
    if not any(map(any, rows)):
        raise InputError(f"{path} is empty; give a file with rows of data")

    def count_rows_below() -> int:
        with opened() as file:
            return sum(1 for line in islice(file, comments, None) if line.strip()) - 1

    if options.skip_rows is not None:
        titles = _first_filled(rows)
    elif _gives_the_size(rows, count_rows_below):
        titles = _first_filled(rows) + 1
        titles += _first_filled(rows[titles:])
    else:
        titles = _titles(rows)
    above = comments + (options.skip_rows or 0) + titles
    rows = rows[titles:]
    first, *body = (cells for cells in rows if any(cells))
    if _lacks_row_names(first, body):
        first = ["", *first]
    header = _has_header(first, body, path, options)
    if header is None and options.remembered.get("header") is not False:
        raise InputError(
            f"row {above + 1} of {path} could be a header, or data with a stray cell; "
            f"set {options.spell('header', 'true')} or false"
        )
    if not header:
        return Layout(separator, quoted, above, comments, None, [first, *body])
    header_rows = _header_rows(rows, options)
    body = [cells for cells in rows[header_rows:] if any(cells)]
    return Layout(separator, quoted, above + header_rows, comments, first, body)
