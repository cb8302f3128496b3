"""Finding a table's header under any title rows, and naming its columns."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from streamcredal.errors import MAX_FEATURES, InputError, LimitError
from streamcredal.schema.values import tidy

UNNAMED = "unnamed column "
HEAD_ROWS = 60  # among which the header is looked for


def loosely(name: str) -> str:
    return "".join(tidy(name).casefold().split())


def find_column(wanted: str, names: Iterable[str]) -> str | None:
    """Return the column of that name, or else the only one that differs in case or spaces."""
    loose = loosely(wanted)
    alike = {name for name in names if loosely(name) == loose}
    if tidy(wanted) in alike:
        return tidy(wanted)
    return alike.pop() if len(alike) == 1 else None


def count_named(rows: Sequence[Sequence[str]], known: Collection[str]) -> list[int]:
    """Return how many of the known columns' names each row has as a cell."""
    names = set(map(loosely, known)) - {""}
    return [len(names.intersection(map(loosely, row))) for row in rows]


def row_naming(rows: Sequence[Sequence[str]], known: Collection[str]) -> int | None:
    """Return the first row that names the most known columns."""
    counts = count_named(rows, known)
    if (most := max(counts, default=0)) > 1:
        return counts.index(most)
    naming = [i for i, count in enumerate(counts) if count]  # a title may hold one name too
    return max(naming, key=lambda i: _filled(rows[i]), default=None)


def header_row(rows: Sequence[Sequence[str]], known: Collection[str]) -> int:
    """Return the row that names known columns, or else the first that is mostly filled."""
    named = row_naming(rows, known)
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


def unused_names(wanted: Iterable[str], taken: Iterable[str] = ()) -> Iterator[str]:
    """Give each name, with a number after it if it has come before or is like one that is taken.

    >>> list(unused_names(["set", "best", "best"], taken=["Set"]))
    ['set_2', 'best', 'best_2']
    """
    alike, given = set(map(loosely, taken)), set()
    for stem in wanted:
        name, number = stem, 1
        while name in given or loosely(name) in alike:
            number += 1
            name = f"{stem}_{number}"
        given.add(name)
        yield name


def repeated_name(name: str, remedy: str = "") -> InputError:
    return InputError(f"duplicate header: more than one column is named {name!r}{remedy}")
