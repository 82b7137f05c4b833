"""The apostrophe that keeps a spreadsheet from running a CSV file's text as a formula."""

import re
from typing import Any

#: Text that already starts with apostrophes gets one more, so that dropping one gives it back.
_FORMULA = re.compile(r"'*\s*[=+@-]")
_NEGATIVE_NUMBER = re.compile(r"-([0-9]+\.?[0-9]*|\.[0-9]+)")


def escaped(cell: Any) -> Any:
    if isinstance(cell, str) and _FORMULA.match(cell) and not _NEGATIVE_NUMBER.fullmatch(cell):
        return f"'{cell}"
    return cell


def unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text
