"""Files that are gzipped, or alone in a zip."""

import gzip
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from rgm_sdrl.errors import InputError

Opener = Callable[[], IO[bytes] | Any]
UNPACKING_ERRORS = (gzip.BadGzipFile, EOFError, zlib.error, zipfile.BadZipFile)
#: Of packed content: well above what gzip reads ahead.
_PROBE_BYTES = 1_000_000
_HIDDEN_MEMBER = re.compile(r"(^|/)(\.|__MACOSX)")


@dataclass(frozen=True)
class Content:
    """What a file holds, once it is unpacked."""

    open: Opener
    size: float
    #: The suffix that says what it is, such as .csv for table.csv.gz.
    suffix: str


def _gzipped(path: Path) -> Content:
    """gzip stores a size only up to 4 GB, so it is estimated from how well the start was packed."""
    unpacked = 0
    with path.open("rb") as packed, gzip.open(packed) as file:
        for block in iter(lambda: file.read(_PROBE_BYTES), b""):
            unpacked += len(block)
            if packed.tell() > _PROBE_BYTES:
                break
        ratio = unpacked / max(packed.tell(), 1)
    return Content(lambda: gzip.open(path), ratio * path.stat().st_size, Path(path.stem).suffix.lower())


def _zipped(path: Path) -> Content:
    with zipfile.ZipFile(path) as archive:
        members = [
            each for each in archive.infolist() if not each.is_dir() and not _HIDDEN_MEMBER.search(each.filename)
        ]
    if len(members) != 1:
        raise InputError(f"{path} holds {len(members)} files; unpack it, and name the table")
    member = members[0]
    return Content(lambda: zipfile.ZipFile(path).open(member), member.file_size, Path(member.filename).suffix.lower())


def content_of(path: Path) -> Content:
    suffix = path.suffix.lower()
    try:
        if suffix == ".gz":
            return _gzipped(path)
        if suffix == ".zip":
            return _zipped(path)
    except UNPACKING_ERRORS as error:
        raise InputError(f"{path} is damaged or cut short; fetch or pack it again") from error
    return Content(lambda: path.open("rb"), path.stat().st_size, suffix)
