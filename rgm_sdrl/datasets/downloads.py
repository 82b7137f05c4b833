"""The data folder, and downloads into it."""

import os
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPException
from pathlib import Path
from zipfile import BadZipFile

import platformdirs
from filelock import FileLock

from rgm_sdrl.errors import MissingDataError


def data_folder() -> Path:
    return Path(os.environ.get("RGM_SDRL_DATA") or platformdirs.user_cache_dir("rgm-sdrl")).expanduser()


@contextmanager
def _socket_timeout(seconds: float) -> Iterator[None]:
    previous = socket.getdefaulttimeout()
    socket.setdefaulttimeout(seconds)  # torchvision sets none, and would wait for ever
    try:
        yield
    finally:
        socket.setdefaulttimeout(previous)


def ensure_files(root: Path, folder: str, names: list[str], download: Callable[[Path], object], origin: str) -> None:
    """Unless `root/folder` holds `names`, call `download` on a scratch root and move them into place."""
    target = root / folder

    def missing() -> list[str]:
        return [name for name in names if not (target / name).is_file()]

    if not missing():
        return
    try:
        root.mkdir(parents=True, exist_ok=True)
        with FileLock(root / ".download.lock"), tempfile.TemporaryDirectory(dir=root) as scratch, _socket_timeout(20):
            if missing():  # another job of the sweep may have fetched them meanwhile
                download(Path(scratch))
                target.mkdir(parents=True, exist_ok=True)
                for name in missing():
                    (Path(scratch) / folder / name).replace(target / name)
    except (OSError, RuntimeError, HTTPException, BadZipFile, KeyError) as error:
        reason = str(error).strip().splitlines()[-1] if str(error).strip() else type(error).__name__
        raise MissingDataError(
            f"{target} lacks {', '.join(missing())}, and the download failed ({reason}); "
            f"get them from {origin} and put them there, unpacked, or set RGM_SDRL_DATA"
        ) from error
