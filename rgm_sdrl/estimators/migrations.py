"""From the parts of a format 1 model to today's."""

from typing import Any

from rgm_sdrl.columns.codecs import Number, Text
from rgm_sdrl.columns.schema import Schema


def migrated(name: str, parameters: dict[str, Any]) -> dict[str, Any]:
    if name != "Encoding":
        return parameters
    width, names, categories = (parameters.pop(key) for key in ("width", "names", "categories"))
    codecs = [Number() if levels is None else Text(levels) for levels in categories]
    # None of these models has learnt what to do with a gap.
    return parameters | {"schema": Schema(width, names, codecs or None), "complete": True}
