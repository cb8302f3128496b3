"""Telling the totals at the foot of a sheet from its patients.

To leave a patient out would be worse than to score a total, so a word alone is not enough: "total"
may be a kind of operation, and Max a name.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from streamcredal.files.notation import Notation
from streamcredal.files.raw_columns import blank_rows, distinct_cells, take_rows
from streamcredal.schema.arrays import Floats, Ints
from streamcredal.schema.values import is_missing
from streamcredal.wording import counted

Batches = Callable[[], Iterator[Any]]  # reads the whole table afresh

_FOOT_ROWS = 10  # among which totals are looked for
_ROWS_ABOVE = 20  # that show what a column holds
_CHECKED_NUMBERS = 20  # of a row
_ENOUGH_HEADED, _ENOUGH_BARE = 3, 10  # additions that must come out right, with a heading or none
_FEWEST_SUMMARISED = 5  # rows, for a mean or a count
_NOTATIONS = Notation("."), Notation(",")  # which one the file has is not known yet
_NUMBER = re.compile(r"[^\w<>≤≥]*\d[\W\d]*(?:[eE][+-]?\d+)?")  # as in 1.234,5 or 45%
_HEADING = re.compile(
    r"(?:(?:grand|overall|column) )?(?:"
    r"(?P<sum>totals?|sum|summe|gesamt|insgesamt|gesamtergebnis|ergebnis|somme|total général"
    r"|totale|somma|suma|soma|totaal|som|totalt|summa)"
    r"|(?P<mean>mean|average|avg|mittelwert|durchschnitt|moyenne|media|média|promedio|gemiddelde)"
    r"|(?P<count>count|n|anzahl)"
    r"|(?P<other>median|min|max|minimum|maximum|sd|std|stdev)"
    r")[.:]?(?: ?\(n ?= ?\d+\))?",
    re.IGNORECASE,
)


class _Foot(NamedTuple):
    """A row of numbers, with at most one other cell, which is a word such as "Total"."""

    numbers: dict[int, str]  # by their columns' positions
    heading: int | None = None  # that word's position
    figure: str = "sum"  # what it says that the numbers are


def _as_foot(texts: list[str | None]) -> _Foot | None:
    cells = {i: text.strip() for i, text in enumerate(texts) if text and not is_missing(text)}
    numbers = {i: cell for i, cell in cells.items() if _NUMBER.fullmatch(cell)}
    words = [i for i in cells if i not in numbers]
    checked = dict(islice(numbers.items(), _CHECKED_NUMBERS))
    if not words:
        return _Foot(checked)
    figure = _figure_named(cells[words[0]])
    return _Foot(checked, words[0], figure) if figure and len(words) == 1 else None


def _figure_named(cell: str | None) -> str | None:
    heading = _HEADING.fullmatch((cell or "").strip())
    return heading.lastgroup if heading else None


def totals_notice(rows: int) -> str:
    return f"Left out as totals, not patients: {counted(rows, 'row')} at the foot of the table."


def find_totals(end: Any, batches: Batches) -> Ints:
    """Return the rows of totals, given a table's last rows as text. Only blank rows follow them."""
    filled = np.flatnonzero(~blank_rows(end.columns, len(end)))
    places = filled[-_FOOT_ROWS - _ROWS_ABOVE :]
    first = len(places)
    for i in reversed(range(max(len(places) - _FOOT_ROWS, 2), len(places))):
        row = _as_foot([column[places[i]].as_py() for column in end.columns])
        if row is None:
            break
        if _sums_up(row, take_rows(end, places[:i]), end[places[i] :], batches):
            first = i
        elif row.heading is None:  # a row such as "SD" counts if it is under a sure one
            break
    return places[first:]


def _sums_up(row: _Foot, above: Any, foot: Any, batches: Batches) -> bool:
    """Judge a row by the few `above` it and, if need be, by the whole table less its `foot`."""
    if row.heading is None:
        may_add_up = _are_mostly_large(row.numbers, above)
    else:
        cells = above.column(row.heading).to_pylist()
        leads = all(row.heading < position for position in row.numbers)
        if leads and row.figure in ("sum", "mean") and _holds_ids_or_numbers(cells):
            return True
        is_a_value = row.figure in map(_figure_named, cells)  # as "n" is, among "y" and "n"
        may_add_up = row.figure != "other" and not is_a_value
    return may_add_up and any(_adds_up(row, foot, batches, notation) for notation in _NOTATIONS)


def _holds_ids_or_numbers(cells: list[str | None]) -> bool:
    values = [cell for cell in cells if cell and not is_missing(cell)]
    return len(set(values)) > 1 and all(re.search(r"\d", value) for value in values)


def _are_mostly_large(cells: dict[int, str], above: Any) -> bool:
    """Rule out most rows that are no sums, without reading the file again."""
    for notation in _NOTATIONS:
        large = 0
        for position, cell in cells.items():
            numbers = _numbers(above.column(position), notation)
            large += (notation.number(cell) or 0) > max(numbers.max(initial=0), 0.9 * numbers.sum())
        if 2 * large > len(cells):
            return True
    return False


def _adds_up(row: _Foot, foot: Any, batches: Batches, notation: Notation) -> bool:
    """Say whether each number is its column's figure, and that cannot well be chance."""
    stated = np.array(list(map(notation.number, row.numbers.values())), float)
    if not len(stated) or np.isnan(stated).any():
        return False

    def tally(table: Any) -> Floats:
        columns = [_numbers(table.column(position), notation) for position in row.numbers]
        return np.array([(c.sum(), len(c), np.count_nonzero(c)) for c in columns], float).T

    sums, counts, terms = sum(map(tally, batches()), -tally(foot))
    figures = {"sum": sums, "mean": sums / np.maximum(counts, 1), "count": counts}[row.figure]
    decimals = np.array([len(f"{number:f}".rstrip("0").partition(".")[2]) for number in stated])
    if not np.isclose(stated, figures, rtol=1e-9, atol=0.5 * 10.0**-decimals).all():
        return False
    if row.figure == "sum":
        additions = np.maximum(terms - 1, 0).sum()
        return bool(additions >= (_ENOUGH_BARE if row.heading is None else _ENOUGH_HEADED))
    telling = counts >= _FEWEST_SUMMARISED
    if row.figure == "mean":
        telling &= decimals > 0  # most patients have the rounded mean of a code
    return bool(telling.sum() > 1)


def _numbers(column: Any, notation: Notation) -> Floats:
    """Return a column's numbers, passing over its other cells as a spreadsheet does."""
    numbers = notation.quick_numbers(column)
    if numbers is None:
        cells = distinct_cells("", column)
        numbers = np.array([*map(notation.number, cells.values), None], float)[cells.indices]
    return numbers[~np.isnan(numbers)]
