"""The data folder, and downloads into it."""

import gzip
import hashlib
import os
import shutil
import tarfile
import time
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from http.client import HTTPException, IncompleteRead
from pathlib import Path
from typing import IO
from urllib.error import HTTPError, URLError
from urllib.request import Request, urlopen

import platformdirs
from filelock import FileLock

from rgm_sdrl import storage
from rgm_sdrl.errors import MissingDataError
from rgm_sdrl.progress import tracked

#: The seconds before each further try at a server that is busy, or that broke off.
PAUSES = (1, 4)


def data_folder() -> Path:
    return Path(os.environ.get("RGM_SDRL_DATA") or platformdirs.user_cache_dir("rgm-sdrl")).expanduser()


@dataclass
class Download:
    """One file at any of `urls`. It is, or is an archive that holds, the files `names`."""

    urls: Sequence[str]
    names: Sequence[str]
    md5: str | None = None

    @property
    def file(self) -> str:
        return self.urls[0].rpartition("/")[2]


def _continue(url: str, part: Path) -> None:
    done = part.stat().st_size if part.exists() else 0
    with urlopen(Request(url, headers={"Range": f"bytes={done}-"} if done else {}), timeout=20) as response:
        with part.open("ab" if response.status == 206 else "wb") as file:
            for chunk in tracked(iter(lambda: response.read1(1 << 16), b""), part.stem, unit_scale=1 / 16, unit="MB"):
                file.write(chunk)
        if response.length:
            raise IncompleteRead(b"", response.length)


def _fetch(download: Download, destination: Path) -> None:
    """What a broken transfer brought is kept, for the next try or the next command to go on from."""
    part = destination.with_name(f"{destination.name}.part")
    reasons = {}
    for url in download.urls:
        for pause in (*PAUSES, None):
            try:
                _continue(url, part)
                if download.md5 in (None, hashlib.md5(part.read_bytes(), usedforsecurity=False).hexdigest()):
                    part.replace(destination)
                    return
                part.unlink()
                reasons[url] = "its checksum is wrong"
                break
            except (OSError, HTTPException) as error:
                reasons[url], status = str(error), error.code if isinstance(error, HTTPError) else 0
                if status == 416:  # the part is no start of this file
                    part.unlink()
                elif pause is None or (isinstance(error, URLError) and status < 500 and status != 429):
                    break
                time.sleep(pause or 0)
    raise OSError("; ".join(f"{url}: {reason}" for url, reason in reasons.items()))


def _unpack(archive: Path, names: Sequence[str], target: Path) -> None:
    def copy(source: IO[bytes] | gzip.GzipFile | None, name: str) -> None:
        assert source is not None
        with source, storage.replacing(target / name) as scratch, scratch.open("wb") as file:
            shutil.copyfileobj(source, file)

    if archive.name.endswith(".tar.gz"):
        with tarfile.open(archive) as members:
            for member in members:
                if member.isfile() and Path(member.name).name in names:
                    copy(members.extractfile(member), Path(member.name).name)
    elif archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as listing:
            copy(listing.open(names[0]), names[0])
    else:
        copy(gzip.GzipFile(archive) if archive.suffix == ".gz" else archive.open("rb"), names[0])


def ensure_files(root: Path, folder: str, downloads: Sequence[Download], fetch: bool = True) -> None:
    """Complete `root/folder` from archives that lie there or in `root`, or else from the network."""
    target = root / folder

    def missing(download: Download) -> list[str]:
        return [name for name in download.names if not (target / name).is_file()]

    for download in filter(missing, downloads):
        archive = next((path for path in (root / download.file, target / download.file) if path.is_file()), None)
        try:
            if archive is None and not fetch:
                raise OSError("dataset.path is set, so nothing is downloaded")
            target.mkdir(parents=True, exist_ok=True)
            with FileLock(root / ".download.lock"):
                if archive is None and missing(download):  # another job of the sweep may have fetched them meanwhile
                    _fetch(download, archive := target / download.file)
                if archive and missing(download):
                    _unpack(archive, download.names, target)
            if missing(download):
                raise OSError(f"{archive} does not hold them")
        except (OSError, EOFError, KeyError, zlib.error, zipfile.BadZipFile, tarfile.TarError) as error:
            reason = f"{archive} is damaged, so delete it" if archive and archive.exists() else error
            raise MissingDataError(
                f"{target} lacks {', '.join(missing(download))} ({reason}); "
                f"get {download.urls[0]} and put it there, or set RGM_SDRL_DATA"
            ) from error
