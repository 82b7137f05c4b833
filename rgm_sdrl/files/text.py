"""A delimited text file, packed or not, through pandas' parser."""

import csv
import gzip
import io
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
import pandas as pd

from rgm_sdrl.columns.kinds import GAP_MARKS
from rgm_sdrl.errors import InputError
from rgm_sdrl.files.layout import find_layout
from rgm_sdrl.files.options import ReadOptions, check_size

_PROBE_BYTES = 500_000
# Before 3.1, pandas' default parser can miss a number's last digit.
_EXACTLY = {"float_precision": "round_trip"} if tuple(map(int, pd.__version__.split(".")[:2])) < (3, 1) else {}
_GAP_SPELLINGS = [*GAP_MARKS, *map(str.upper, GAP_MARKS), "NaN", "NaT"]
Opener = Callable[[], IO[bytes]]


def unpacking(path: Path) -> tuple[Opener, float, str]:
    """How to open the file's content, its size, and the suffix that says what it is."""
    suffix, size = path.suffix.lower(), path.stat().st_size
    try:
        if suffix == ".gz":
            with path.open("rb") as packed, gzip.open(packed) as file:
                size = int(size * len(file.read(20_000_000)) / max(packed.tell(), 1))
            return lambda: gzip.open(path), size, Path(path.stem).suffix.lower()  # type: ignore[return-value]
        if suffix == ".zip":
            with zipfile.ZipFile(path) as archive:
                members = [
                    m for m in archive.infolist() if not m.is_dir() and not re.search(r"(^|/)(\.|__MACOSX)", m.filename)
                ]
            if len(members) != 1:
                raise InputError(f"{path} holds {len(members)} files; unpack it, and name the table")
            return (
                lambda: zipfile.ZipFile(path).open(members[0]),
                members[0].file_size,
                Path(members[0].filename).suffix.lower(),
            )
    except (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is damaged or cut short; fetch or pack it again") from error
    return lambda: path.open("rb"), size, suffix


class TextSource:
    """`parse` gives its cells, indexed by their row in the file, from 1."""

    def __init__(self, path: Path, opener: Opener, size: float, suffix: str, options: ReadOptions) -> None:
        self.path, self.opener, self.options = path, opener, options
        check_size(path, size)
        with self._text() as file:
            head = file.read(_PROBE_BYTES)
            head += "".join(file.readline(20 * _PROBE_BYTES) for _ in range(1 if head.count("\n") > 9 else 4))
        if "\0" in head:
            raise InputError(
                f"{path} is not a text table; if it is UTF-16, set {options.spell('encoding', 'utf-16-le')}"
            )
        marks = max(map(head.count, ",;\t| "))
        check_size(path, columns=marks // (head.count("\n") + head.count("\r") + 1) // 2)
        self.layout = layout = find_layout(head, path, suffix, options)
        if not layout.body:
            raise InputError(f"{path} has a header but no rows; give a file with rows of data")
        header = layout.header or []
        self._plain = suffix == path.suffix.lower() in (".csv", ".tsv") and not options.encoding and "\n" in head
        self._plain &= layout.skipped == bool(header)
        named = max((place for place, name in enumerate(header, 1) if name), default=0)
        # Rows may end in empty cells beyond the table.
        self.width, self._widest = Counter(map(len, layout.body)).most_common(1)[0][0], max(map(len, layout.body))
        if named > self._widest or (header and any(layout.body[0][len(header) : self.width])):
            raise self._ragged(layout.skipped, len(header))
        self.width, per_byte = max(self.width, named), head.count(layout.separator) / len(head)
        check_size(path, cells=size * per_byte * (layout.separator != " "), columns=self.width)

    @contextmanager
    def _text(self) -> Iterator[IO[str]]:
        encoding, spell = str(self.options.encoding or "utf-8-sig"), self.options.spell
        try:
            with self.opener() as binary, io.TextIOWrapper(binary, encoding, newline="") as file:
                yield file
        except (UnicodeError, LookupError) as error:
            raise InputError(
                f"{self.path} is not {encoding.removesuffix('-sig')} text; save it as UTF-8, or name its encoding, "
                f"as in {spell('encoding', 'cp1252')} or utf-16"
            ) from error
        except (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(f"{self.path} is damaged, cut short or locked; fetch or pack it again") from error

    def _ragged(self, row: int, cells: int) -> InputError:
        return InputError(
            f"row {row} of {self.path} has {cells} cells where most have {self.width}; correct it, or set "
            f"{self.options.spell('separator', 'MARK')} or {self.options.spell('skip_rows', 'N')}"
        )

    def parse(self, decimal: str = ".", verbatim: list[int] | None = None) -> pd.DataFrame:
        """With numbers where a whole column has them, or the columns `verbatim` as text."""
        layout = self.layout
        typing: dict[str, Any] = {"na_values": _GAP_SPELLINGS, "decimal": decimal}
        if verbatim is not None:
            typing = {"dtype": str, "na_filter": False, "usecols": verbatim if len(verbatim) < self.width else None}
        with self._text() as file, warnings.catch_warnings(action="ignore"):  # about columns of mixed types
            for _ in zip(range(layout.skipped), csv.reader(file, delimiter=layout.separator, skipinitialspace=True)):
                pass
            # Given a path, pandas parses a large file on every core. It then counts lines from the top.
            whole = self._plain and "\n" not in "".join(layout.header or ())
            source: Any = self.path if whole else file
            offset, typing["skiprows"] = (0, layout.skipped) if whole else (layout.skipped, 0)
            try:
                frame = pd.read_csv(
                    source, sep=r"\s+" if layout.separator == " " else layout.separator, header=None, index_col=False,
                    names=range(self._widest), skip_blank_lines=False, skipinitialspace=True, keep_default_na=False,
                    low_memory=self.width < 1000, **typing, **_EXACTLY,
                )  # fmt: skip
            except pd.errors.ParserError as error:
                if found := re.search(r"in line (\d+), saw (\d+)", str(error)):
                    raise self._ragged(offset + int(found[1]), int(found[2])) from error
                found = re.search(r"starting at row (\d+)", str(error))
                where = f", in row {offset + int(found[1]) + 1}" if found else ""
                raise InputError(
                    f"{self.path} cannot be split into cells{where}; check its quotes and its separator"
                ) from error
        frame.index += layout.skipped + 1
        if verbatim is None and (beyond := frame.iloc[:, self.width :].notna()).any(axis=None):
            raise self._ragged(beyond.any(axis=1).idxmax(), self._widest)
        return frame if self._widest == self.width else frame.loc[:, frame.columns < self.width]

    def blank_lines(self) -> np.ndarray:
        """The rows that do not even have a separator."""
        with self._text() as file:
            rows = enumerate(csv.reader(file, delimiter=self.layout.separator), 1)
            return np.array([row for row, cells in rows if len(cells) < 2 and not "".join(cells).strip()], int)
