"""The program that `workbooks` runs: a workbook in, and out a sheet's rows as CSV.

A line of JSON comes first each way: in, the known columns, any sheet's name, and whether to keep
types and blank rows; out, the sheet's header, name and types.
"""

import csv
import io
import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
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


def _rows(sheet: Any) -> Iterator[list[Any]]:
    if sheet.height * sheet.width > MAX_SHEET_CELLS:
        last_row, last_column = sheet.end
        raise LimitError(
            f"sheet {sheet.name!r} reaches row {last_row + 1:,} and column {last_column + 1:,}, "
            f"which is {_TOO_MANY_CELLS}"
        )
    if sheet.height:
        for row in sheet.iter_rows():
            yield row[-sheet.width :]


def _is_filled(row: list[Any]) -> bool:
    return row.count("") < len(row)


def _head(sheet: Any) -> dict[int, list[str]]:
    """Return the first rows that are not blank, by their positions."""
    filled = ((i, row) for i, row in enumerate(_rows(sheet)) if _is_filled(row))
    return {i: list(map(_text, row)) for i, row in islice(filled, headers.HEAD_ROWS)}


def _sheets_to_try(names: list[str], wanted: str | None) -> list[str]:
    if wanted is None:
        return names
    found = [name for name in names if headers.loosely(name) == headers.loosely(wanted)]
    if not found:
        listed = ", ".join(map(repr, names[:20]))
        raise InputError(f"--sheet {wanted!r} is not a sheet; the workbook has {listed}")
    return [wanted] if wanted in found else found


def _best_sheet(book: Any, names: list[str], known: list[str]) -> tuple[Any, dict[int, list[str]]]:
    """Return the first sheet to name over half of the known columns, or else the most."""
    best, best_head, most = None, {}, -1
    for name in names:
        sheet = book.get_sheet_by_name(name)
        head = _head(sheet)
        named = max(headers.count_named(list(head.values()), known), default=-1)
        if named > most:
            best, best_head, most = sheet, head, named
        if 2 * named > len(known):
            break
    return best, best_head


def _types_by_column(rows: Iterator[list[Any]], width: int) -> list[list[str]]:
    met: set[tuple[int, type]] = set()
    for row in rows:
        met.update((i, type(cell)) for i, cell in enumerate(row) if cell != "")
    types: list[list[str]] = [[] for _ in range(width)]
    for i, held in met:
        types[i].append(held.__name__)
    return [sorted(names) for names in types]


def _table(
    content: bytes, known: list[str], wanted: str | None, as_written: bool
) -> tuple[dict[str, Any], Iterator[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook  # noqa: PLC0415

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheet, head = _best_sheet(book, _sheets_to_try(book.sheet_names, wanted), known)
    except CalamineError as error:
        raise _explain(str(error), content) from None
    position = list(head)[headers.header_row(list(head.values()), known)]
    header = head[position]
    headers.check_width(len(header))

    def body() -> Iterator[list[Any]]:
        return islice(_rows(sheet), position + 1, None)

    about = {
        "header": header,
        "sheet": sheet.name if len(book.sheet_names) > 1 else None,
        "types": _types_by_column(body(), len(header)) if as_written else [],
    }
    return about, body() if as_written else filter(_is_filled, body())


def _explain(error: str, content: bytes) -> InputError:
    if "Cell limit" in error:
        return LimitError(f"a sheet has {_TOO_MANY_CELLS}")
    if b"opendocument.spreadsheet" in content[:200]:  # of which the library does not say why
        return LimitError(f"the workbook is damaged, or a sheet has {_TOO_MANY_CELLS}")
    return InputError(f"the workbook cannot be read ({error})")


def main() -> int:
    _limit_memory()
    request = json.loads(sys.stdin.buffer.readline())
    try:
        about, rows = _table(sys.stdin.buffer.read(), *request)
    except InputError as error:
        sys.stderr.buffer.write(" ".join(str(error).splitlines()).encode())
        return OVER_LIMIT if isinstance(error, LimitError) else REFUSED
    with io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="") as output:
        output.write(json.dumps(about) + "\n")
        csv.writer(output).writerows(map(_text, row) for row in rows)
    return 0


if __name__ == "__main__":
    sys.exit(main())
