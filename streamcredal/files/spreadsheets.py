"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable
from typing import Any

# Python and Arrow read these alike. A number may have either decimal mark.
FORMULA_START = "^[\\s\u00a0]*[=+@-]"
SIGNED_NUMBER = r"^ *[+-][.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)? *$"
_starts_formula, _is_number = re.compile(FORMULA_START).match, re.compile(SIGNED_NUMBER).fullmatch


def _inert(cell: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and _starts_formula(cell) and not _is_number(cell):
        return f"'{cell}"
    return cell


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    # Text is always quoted, so that a semicolon in it cannot start a cell in another locale.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode()
