"""Files that are written whole or not at all, and read with their version and checksum."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import DamagedFileError, InputError

#: Of checkpoints and sweeps. Models and results have theirs in `persistence.migrations`.
FORMAT = 1
_OWNER_ONLY = 0o600


def scratch_beside(path: Path) -> Path:
    return path.with_name(f".partial-{uuid.uuid4().hex[:8]}{path.suffix}")


def _copy_permissions(source: Path, target: Path) -> None:
    if hasattr(os, "chown"):
        with suppress(PermissionError):  # only a member of the group may hand a file to it
            os.chown(target, -1, source.stat().st_gid)
    shutil.copymode(source, target)


@contextmanager
def replacing(path: Path, like: Path | None = None) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if the block succeeds.

    It gets the permissions of the file `like`, which by default is the one that it replaces.
    """
    like = like or path
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = scratch_beside(path)
    try:
        if like.is_file():
            scratch.touch(_OWNER_ONLY)  # the file may be private
        yield scratch
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        if like.is_file():
            _copy_permissions(like, scratch)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def check_replaceable(path: Path, mark: str) -> None:
    """For a file whose name the user did not choose. Those that we write hold the text `mark`."""
    if path.exists() and mark.encode() not in path.read_bytes():
        raise not_ours(path)


def not_ours(path: Path) -> InputError:
    return InputError(f"{path} was not written by rgm-sdrl, and would be replaced; move it, or use another folder")


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(content)


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_json(path: Path, content: Mapping[str, Any], version: int = FORMAT) -> None:
    write_text(path, json.dumps({"format": version, **content}, indent=1) + "\n")


def check_format(content: Any, path: Path, keys: tuple[str, ...] = (), newest: int = FORMAT) -> dict[str, Any]:
    version = content.get("format") if isinstance(content, dict) else None
    if isinstance(version, int) and version > newest:
        raise InputError(f"{path} has format {version}, but this version reads {newest}; upgrade rgm-sdrl")
    if version not in range(1, newest + 1) or any(key not in content for key in keys):
        raise damaged(path)
    return content


def read_json(path: Path, *keys: str, newest: int = FORMAT) -> dict[str, Any]:
    """Read a file of `write_json`, which must hold `keys`."""
    try:
        content = json.loads(path.read_bytes())
    except ValueError as error:
        raise damaged(path) from error
    return check_format(content, path, keys, newest)


def damaged(path: Path) -> DamagedFileError:
    return DamagedFileError(f"{path} is damaged; restore it from a copy, or run again with force=true")


def digest(*parts: bytes | memoryview) -> str:
    checksum = hashlib.sha256()
    for part in parts:
        checksum.update(part)
    return checksum.hexdigest()
