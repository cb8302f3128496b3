"""Finding a table's header under any title rows, and naming its columns."""

from collections.abc import Iterable, Sequence

from streamcredal.errors import MAX_FEATURES, InputError, LimitError
from streamcredal.schema.values import tidy

UNNAMED = "unnamed column "
HEAD_ROWS = 60  # among which the header is looked for


def loosely(name: str) -> str:
    return tidy(name).casefold()


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """Return the column of that name or, failing that, the only one that differs just in case."""
    loose = loosely(wanted)
    alike = {name for name in names if loosely(name) == loose}
    if tidy(wanted) in alike:
        return tidy(wanted)
    return alike.pop() if len(alike) == 1 else None


def row_naming(rows: Sequence[Sequence[str]], target: str) -> int | None:
    """Return the fullest row that has the target's name as a cell, and the first of equals."""
    naming = [i for i, row in enumerate(rows) if loosely(target) in map(loosely, row)]
    return max(naming, key=lambda i: _filled(rows[i]), default=None)


def header_row(rows: Sequence[Sequence[str]], target: str) -> int:
    """Return the row that names the target or else the first that is mostly filled."""
    named = row_naming(rows, target)
    if named is not None:
        return named
    fullest = max(map(_filled, rows), default=0)
    if fullest == 0:
        raise InputError("the file is empty")
    return next(i for i, row in enumerate(rows) if 2 * _filled(row) > fullest)


def _filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def check_width(columns: int) -> None:
    if columns > MAX_FEATURES + 2:  # the id and the label are not features
        raise LimitError(f"there are more than {MAX_FEATURES:,} features, the limit")


def column_names(header: Sequence[str]) -> list[str]:
    check_width(len(header))
    return [tidy(cell) or f"{UNNAMED}{i}" for i, cell in enumerate(header, 1)]


def repeated_name(name: str, remedy: str = "") -> InputError:
    return InputError(f"duplicate header: more than one column is named {name!r}{remedy}")
