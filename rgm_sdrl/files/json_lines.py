"""JSON Lines: one object a line, whose keys are the columns."""

import json
from pathlib import Path
from typing import Any

from rgm_sdrl.errors import InputError
from rgm_sdrl.files.formats import SAVE_AS_A_TABLE
from rgm_sdrl.files.options import ReadOptions, check_size
from rgm_sdrl.files.packing import Content
from rgm_sdrl.files.text import decoded


def _json_record(line: str, number: int, path: Path) -> dict[str, Any]:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise InputError(f"line {number} of {path} is no JSON object; correct it, or {SAVE_AS_A_TABLE}")
    for name, value in record.items():
        if isinstance(value, list | dict):
            raise InputError(f"{name!r} in line {number} of {path} holds several values; give each a key of its own")
    return record


def json_rows(path: Path, content: Content, options: ReadOptions) -> list[list[Any]]:
    """The keys, in the order in which they first appear, and then each line's values."""
    check_size(path, content.size)
    names: dict[str, Any] = {}
    records = []
    with decoded(path, content, options) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                records.append(_json_record(line, number, path))
                names |= records[-1]
                check_size(path, cells=len(records) * len(names), columns=len(names))
    return [list(names), *([record.get(name) for name in names] for record in records)]
