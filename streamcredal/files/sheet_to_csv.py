"""The program that `workbooks` runs: a workbook in, and out a sheet's names and then its rows.

The names are one line of JSON, and the rows are CSV. The only argument is the target's name.
"""

import csv
import io
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from streamcredal.errors import InputError, LimitError
from streamcredal.files import headers
from streamcredal.files.limits import MAX_SHEET_CELLS, MAX_WORKBOOK_MEMORY
from streamcredal.schema.ids import EXACT_FLOATS

REFUSED, OVER_LIMIT = 3, 4  # exit statuses
STRAY_CELLS = "delete any stray cells far from the table, or save the sheet as CSV"
_TOO_MANY_CELLS = f"more than {MAX_SHEET_CELLS:,} cells, the limit; {STRAY_CELLS}"


def _limit_memory() -> None:
    # Windows has no such limit, macOS may refuse it, and a lower one may be in force already.
    with suppress(ImportError, ValueError, OSError):
        import resource  # noqa: PLC0415

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # a dump would hold patients' data
        resource.setrlimit(resource.RLIMIT_AS, (MAX_WORKBOOK_MEMORY, MAX_WORKBOOK_MEMORY))


def _text(cell: Any) -> str:
    # A longer number keeps its exponent, which shows that its last digits are lost.
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell)) if abs(cell) < EXACT_FLOATS else f"{cell:.16e}"
    return str(cell)


def _rows(sheet: Any) -> Iterator[list[str]]:
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        last_row, last_column = sheet.end
        raise LimitError(
            f"sheet {sheet.name!r} reaches row {last_row + 1:,} and column {last_column + 1:,}, "
            f"which is {_TOO_MANY_CELLS}"
        )
    if sheet.height:
        for row in sheet.iter_rows():
            if row.count("") < len(row):
                yield [_text(cell) for cell in row[-sheet.width :]]


def _table(content: bytes, target: str) -> tuple[list[str], Iterator[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook  # noqa: PLC0415

    chosen: tuple[list[list[str]], Iterator[list[str]]] = [], iter([])
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in book.sheet_names:
            rows = _rows(book.get_sheet_by_name(name))
            head = list(islice(rows, headers.HEAD_ROWS))
            names_target = headers.row_naming(head, target) is not None
            if names_target or not chosen[0]:
                chosen = head, rows
            if names_target:
                break
    except CalamineError as error:
        raise _explain(str(error), content) from None
    head, rows = chosen
    header = headers.header_row(head, target)
    return headers.column_names(head[header]), chain(head[header + 1 :], rows)


def _explain(error: str, content: bytes) -> InputError:
    if "Cell limit" in error:
        return LimitError(f"a sheet has {_TOO_MANY_CELLS}")
    if b"opendocument.spreadsheet" in content[:200]:  # of which the library does not say why
        return LimitError(f"the workbook is damaged, or a sheet has {_TOO_MANY_CELLS}")
    return InputError(f"the workbook cannot be read ({error})")


def main(target: str) -> int:
    _limit_memory()
    try:
        names, rows = _table(sys.stdin.buffer.read(), target)
    except InputError as error:
        sys.stderr.buffer.write(" ".join(str(error).splitlines()).encode())
        return OVER_LIMIT if isinstance(error, LimitError) else REFUSED
    with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as output:
        output.write(json.dumps(names) + "\n")
        csv.writer(output).writerows(rows)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
