"""Lines of text as rows of cells, for the parts of a file that are looked at beside pandas' parser."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO, Any

_LONGEST_CELL = 2**31 - 1
_BLOCK_CHARACTERS = 4_000_000


def blocks_of(file: IO[str]) -> Iterator[str]:
    """The text, in large blocks of whole lines."""
    return iter(lambda: file.read(_BLOCK_CHARACTERS) + file.readline(), "")


def csv_rows(lines: Iterable[str], separator: str, **dialect: Any) -> Any:
    """A `csv.reader`, for which a space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.strip(" \t\r\n").replace("\t", " ") for line in lines)
    csv.field_size_limit(_LONGEST_CELL)  # it has no setting for one reader, and its default is 131,072 characters
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, **dialect)


def quoting(quoted: bool) -> Any:
    return csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE


def split_rows(lines: Iterable[str], separator: str, quoted: bool = True) -> Iterator[list[str]]:
    """The cells of each row, stripped. Unless `quoted`, quotation marks are plain text."""
    with suppress(csv.Error):  # pandas' parser will name the row
        for cells in csv_rows(lines, separator, quoting=quoting(quoted)):
            yield [cell.strip() for cell in cells]
