"""Lines of text as rows of cells, for the parts of a file that are looked at beside pandas' parser."""

import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress

_LONGEST_CELL = 2**31 - 1


def split_rows(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    """The cells of each row, stripped. A space stands for any run of spaces and tabs."""
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    csv.field_size_limit(_LONGEST_CELL)  # it has no setting for one reader, and its default is 131,072 characters
    with suppress(csv.Error):  # pandas' parser will name the row
        for cells in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            yield [cell.strip() for cell in cells]
