"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from typing import Any

# Python and Arrow read these alike. A number may have either decimal mark.
FORMULA_START = "^[\\s\u00a0]*[=+@-]"
SIGNED_NUMBER = r"^ *[+-][.,]?[0-9][0-9.,]*(?:[eE][+-]?[0-9]+)? *$"
_starts_formula, _is_number = re.compile(FORMULA_START).match, re.compile(SIGNED_NUMBER).fullmatch


def _inert(text: str) -> str:
    """Put a quote before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _starts_formula(text) and not _is_number(text) else text


def _inert_cells(cells: Sequence[Any]) -> Iterable[Any]:
    """Look at each distinct text of a column once."""
    inert = {cell: _inert(cell) for cell in set(cells) if isinstance(cell, str)}
    return map(inert.get, cells, cells)


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    return csv_of_columns(zip(*rows, strict=True))


def csv_of_columns(columns: Iterable[Sequence[Any]]) -> bytes:
    text, rows = io.StringIO(), zip(*map(_inert_cells, columns), strict=True)
    # Text is always quoted, so that a semicolon in it cannot start a cell in another locale.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return text.getvalue().encode()
