"""Writing CSV that is safe to open in a spreadsheet."""

import csv
import io
from collections.abc import Iterable
from typing import Any

from streamcredal.schema.values import read_number


def _inert(cell: Any) -> Any:
    """Put a quote before text that a spreadsheet would run as a formula."""
    if isinstance(cell, str) and cell.lstrip()[:1] in tuple("=+-@") and read_number(cell) is None:
        return f"'{cell}"
    return cell


def csv_bytes(rows: Iterable[Iterable[Any]]) -> bytes:
    text = io.StringIO()
    # Text is always quoted, so that a semicolon in it cannot start a cell in another locale.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(map(_inert, row) for row in rows)
    return text.getvalue().encode()
