"""A delimited text file through pandas' parser."""

import io
import re
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import MISSING_MARKS
from rgm_sdrl.errors import InputError
from rgm_sdrl.files import spelling
from rgm_sdrl.files.formats import SAVE_AS_A_TABLE, TEXT_SUFFIXES
from rgm_sdrl.files.layout import find_layout
from rgm_sdrl.files.options import ReadOptions, check_size
from rgm_sdrl.files.packing import UNPACKING_ERRORS, Content
from rgm_sdrl.files.splitting import blocks_of, quoting, split_rows

_PROBE_CHARACTERS = 500_000
_LONGEST_PROBED_LINE = 10_000_000
_CHUNK_CELLS = 1_000_000
#: From this many columns on, parsing in chunks is slow.
_WIDE = 1000
# Before 3.1, pandas' default parser can miss a number's last digit.
_EXACTLY = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_MISSING_SPELLINGS = [*MISSING_MARKS, *map(str.upper, MISSING_MARKS), "NaN", "NaT"]
#: How a document starts whose commas and spaces separate no cells.
_MARKUP = re.compile(r'\s*((\[\s*)?\{\s*"[^"]*"\s*:|<\?xml|<!doctype|<html)', re.IGNORECASE)


def _not_text(path: Path, content: Content, cause: str, fix: str) -> InputError:
    if content.suffix in TEXT_SUFFIXES:
        return InputError(f"{path} {cause}; {fix}")
    return InputError(f"{path} is in no format that is read, and {cause}; {SAVE_AS_A_TABLE}. If it is text, {fix}")


@contextmanager
def decoded(path: Path, content: Content, options: ReadOptions) -> Iterator[IO[str]]:
    encoding = str(options.encoding or "utf-8-sig")
    try:
        with content.open() as binary, io.TextIOWrapper(binary, encoding, newline="") as file:
            yield file
    except (UnicodeError, LookupError) as error:
        fix = f"save it as UTF-8, or name its encoding, as in {options.spell('encoding', 'cp1252')} or utf-16"
        raise _not_text(path, content, f"is not {encoding.removesuffix('-sig')} text", fix) from error
    except (*UNPACKING_ERRORS, RuntimeError) as error:
        raise InputError(f"{path} is damaged, cut short or locked; fetch or pack it again") from error


class TextSource:
    """Gives a file's cells, with columns numbered from 0, and rows numbered as in the file, from 1."""

    def __init__(self, path: Path, content: Content, options: ReadOptions) -> None:
        self.path = path
        self.content = content
        self.options = options
        self.decimal = options.decimal_mark or "."
        check_size(path, content.size)
        head = self._head()
        self.layout = layout = find_layout(head, self._text, path, content, options)
        if not layout.body:
            raise InputError(f"{path} has a header but no rows; give a file with rows of data")
        header = layout.header or []
        named = max((place for place, name in enumerate(header, 1) if name), default=0)
        self.width = Counter(map(len, layout.body)).most_common(1)[0][0]
        #: Rows may end in empty cells beyond the table.
        self._widest = max(map(len, layout.body))
        if named > self._widest or (header and any(layout.body[0][len(header) : self.width])):
            raise self._ragged(layout.skipped, len(header))
        self.width = max(self.width, named)
        probed_rows = sum(1 for _ in self._rows(io.StringIO(head, newline="")))
        check_size(path, cells=content.size * probed_rows / len(head.encode()) * self._widest, columns=self.width)
        #: Given a path, pandas parses a large file on every core. The file must be plain, and have no titles.
        self._by_path = (
            content.suffix == path.suffix.lower() in (".csv", ".tsv")
            and not options.encoding
            and "\n" in head
            and layout.skipped == bool(header)
            and not layout.comments
            and "\n" not in "".join(header)
        )

    def _head(self) -> str:
        """The first lines, whole."""
        with self._text() as file:
            head = file.read(_PROBE_CHARACTERS)
            further_lines = 1 if head.count("\n") > 9 else 4
            head += "".join(file.readline(_LONGEST_PROBED_LINE) for _ in range(further_lines))
        if "\0" in head:
            fix = f"name its encoding, as in {self.options.spell('encoding', 'utf-16-le')}"
            raise _not_text(self.path, self.content, "holds NUL characters", fix)
        if _MARKUP.match(head):
            raise InputError(f"{self.path} holds JSON, XML or HTML, not a text table; {SAVE_AS_A_TABLE}")
        # Splitting millions of cells would take long. Half of the marks may be decimal commas, and spaces may be text.
        marks = max(map(head.count, ",;\t|")) or len(head.split())
        check_size(self.path, columns=marks // (head.count("\n") + head.count("\r") + 1) // 2)
        return head

    def _text(self) -> AbstractContextManager[IO[str]]:
        return decoded(self.path, self.content, self.options)

    def _rows(self, file: IO[str]) -> Iterator[list[str]]:
        return split_rows(file, self.layout.separator, self.layout.quoted)

    @contextmanager
    def _body(self) -> Iterator[IO[str]]:
        """The text, from the first row of data on."""
        layout = self.layout
        with self._text() as file:
            for _ in range(layout.comments):  # by lines, since a comment may open a quote and never close it
                file.readline()
            list(islice(self._rows(file), layout.skipped - layout.comments))
            yield file

    def _ragged(self, row: int, cells: int) -> InputError:
        return InputError(
            f"row {row} of {self.path} has {cells} cells where most have {self.width}; correct it, or set "
            f"{self.options.spell('separator', 'MARK')} or {self.options.spell('skip_rows', 'N')}"
        )

    def _unsplittable(self, error: pd.errors.ParserError) -> InputError:
        uncounted = 0 if self._by_path else self.layout.skipped
        ragged = re.search(r"in line (\d+), saw (\d+)", str(error))
        if ragged:
            return self._ragged(uncounted + int(ragged[1]), int(ragged[2]))
        quote = re.search(r"starting at row (\d+)", str(error))
        where = f", in row {uncounted + int(quote[1]) + 1}" if quote else ""
        return InputError(f"{self.path} cannot be split into cells{where}; check its quotes and its separator")

    @contextmanager
    def _parsing(self, **options: Any) -> Iterator[Any]:
        """What `read_csv` returns, while the file is open."""
        separator = self.layout.separator
        with self._body() as file, warnings.catch_warnings(action="ignore", category=pd.errors.DtypeWarning):
            try:
                yield pd.read_csv(
                    self.path if self._by_path else file,
                    skiprows=self.layout.skipped if self._by_path else 0,
                    sep=r"\s+" if separator == " " else separator,
                    quoting=quoting(self.layout.quoted),
                    header=None,
                    names=range(self._widest),
                    index_col=False,
                    skip_blank_lines=False,
                    skipinitialspace=True,
                    keep_default_na=False,
                    low_memory=self.width < _WIDE,
                    **options,
                )
            except pd.errors.ParserError as error:
                raise self._unsplittable(error) from error

    def _read(self, **options: Any) -> pd.DataFrame:
        with self._parsing(**options) as frame:
            frame.index += self.layout.skipped + 1
            return frame

    def verbatim(self, columns: list[int]) -> pd.DataFrame:
        """Some columns as the file spells them."""
        return self._read(usecols=columns, dtype=str, na_filter=False)[columns].fillna("")

    def parse(self) -> pd.DataFrame:
        """Numbers in each column where they say all that the file does, and the file's own text in the others."""
        codes = dict.fromkeys(spelling.shown_codes(self.layout.body), str)
        frame = self._read(dtype=codes or None, na_values=_MISSING_SPELLINGS, decimal=self.decimal, **_EXACTLY)
        if self._widest > self.width:
            beyond = frame.iloc[:, self.width :].notna().any(axis=1)
            if beyond.any():
                raise self._ragged(beyond.idxmax(), self._widest)
            frame = frame.iloc[:, : self.width]
        whole, versions = spelling.possible_codes(frame)
        leading = self._columns_with(spelling.LeadingZeros(), whole)
        trailing = self._columns_with(spelling.TrailingZeros(self.decimal), versions)
        as_text = sorted({*spelling.mistyped(frame), *leading, *trailing})
        if not as_text:
            return frame
        text = self._read(usecols=as_text, dtype=str, na_values=_MISSING_SPELLINGS)
        return pd.concat([frame.drop(columns=as_text), text], axis=1).sort_index(axis=1)

    def _columns_with(self, zeros: spelling.LeadingZeros | spelling.TrailingZeros, candidates: list[int]) -> list[int]:
        """Those of the candidates that have such a cell, wherever it lies."""
        if not candidates:
            return []
        with self._body() as file:
            if not spelling.has_cell(blocks_of(file), zeros.pattern, self.layout.separator):
                return []
        rows = _CHUNK_CELLS // self.width + 1
        with self._parsing(usecols=candidates, dtype=zeros.dtype, na_filter=False, chunksize=rows) as chunks:
            found = zeros.columns(chunk.to_numpy(zeros.dtype) for chunk in chunks)
        return np.compress(found, candidates).tolist()

    def cell_counts(self) -> pd.Series:
        """How many cells each row spells out, which pandas does not tell. A blank line has none."""
        with self._body() as file:
            counts = [len(cells) if cells != [""] else 0 for cells in self._rows(file)]
        return pd.Series(counts, pd.RangeIndex(len(counts)) + self.layout.skipped + 1)

    def check_short_rows(self, cells: pd.DataFrame) -> None:
        """pandas pads a short row. That is right only where a program has left out the last separators."""
        ends_empty = cells[cells.iloc[:, -1].isna()] if self.width > 1 else cells[:0]
        if self.layout.separator == " ":
            longest = self.width - 1
            rows = ends_empty.index
            fix = "between spaces, write NA for an empty cell"
        elif self.options.drop_invalid or 0 in (self.options.skip_footer, self.options.remembered.get("skip_footer")):
            return
        else:
            longest = 1
            rows = ends_empty.index[ends_empty.iloc[:, 1:].isna().all(axis=1)]
            fix = "delete it if it is a heading or a note"
        if rows.empty:
            return
        counts = self.cell_counts().reindex(rows)
        short = counts[counts.between(1, longest)]
        if len(short):
            found = f"{short.iloc[0]:.0f} cells where most have {self.width}"
            raise InputError(f"row {short.index[0]} of {self.path} has {found}; {fix}")
