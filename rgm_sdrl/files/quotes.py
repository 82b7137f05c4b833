"""Whether a text file's quotation marks enclose cells. A stray one would swallow the rows up to the next."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import dropwhile, islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.compute as pc

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.splitting import blocks_of, csv_rows

#: Word vectors and many TSV files are written without any quoting.
UNQUOTED_SEPARATORS = " \t"


def _open_quote(separator: str) -> str:
    """The pattern of a cell that starts with a quotation mark, and does not end on its line."""
    mark = r"[ \t]" if separator == " " else rf"\x{ord(separator):02x}" if separator.isascii() else separator
    return rf'(^|[\r\n]|{mark}) *"([^"\r\n]|"")*([\r\n]|$)'


def _has_open_quote(file: IO[str], separator: str) -> bool:
    blocks = (pa.array([block]) for block in blocks_of(file) if '"' in block)
    return any(pc.match_substring_regex(block, _open_quote(separator))[0].as_py() for block in blocks)


def _plain_width(line: str, separator: str) -> int:
    return len(re.findall(r"[^ \t\r\n]+", line)) if separator == " " else line.count(separator) + 1


def _lines_are_rows(lines: Iterable[str], separator: str) -> bool:
    """Whether each line has the same number of cells, from the first open quote on, if quotes are plain text."""
    is_open = re.compile(_open_quote(separator)).search
    later = dropwhile(lambda line: not is_open(line), lines)
    return len({_plain_width(line, separator) for line in later if line.strip()}) == 1


def _lines_of_broken_cells(lines: Iterable[str], separator: str) -> Iterator[int]:
    """Where a quoted cell starts that runs on over other lines, and does not end as a cell must."""
    rows = csv_rows(lines, separator, strict=True)
    while True:
        start = rows.line_num + 1
        try:
            next(rows)
        except StopIteration:
            return
        except csv.Error:
            if rows.line_num > start:
                yield start


def quotes_cells(
    opened: Callable[[], AbstractContextManager[IO[str]]], path: Path, separator: str, comments: int
) -> bool:
    """False if the marks are plain text. The first lines, which are `comments`, do not count."""
    with opened() as file:
        if not _has_open_quote(file, separator):
            return True
    with opened() as file:
        if separator in UNQUOTED_SEPARATORS and _lines_are_rows(islice(file, comments, None), separator):
            return False
    with opened() as file:
        line = next(_lines_of_broken_cells(islice(file, comments, None), separator), None)
    if line is not None:
        raise InputError(f"a quotation mark in row {comments + line} of {path} is never closed; check its quotes")
    return True
