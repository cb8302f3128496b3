"""Telling a column that only numbers the rows from a measurement.

Learning one is worse than useless: in a file sorted by class, it gives the class away.
"""

import re
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from streamcredal.files.headers import UNNAMED
from streamcredal.files.notation import Notation
from streamcredal.files.raw_columns import distinct_cells
from streamcredal.schema.columns import cells_of
from streamcredal.schema.ids import EXACT_FLOATS, are_visits, names_patients

_FEWEST_ROWS = 10
# Among measurements there is about one tie for every two neighbours that are a unit apart. So
# this many such neighbours come with no tie about once in three million columns.
_NEIGHBOURS_BEYOND_CHANCE = 30
# These match a name as `_words` writes it.
_ID_NAME = re.compile(r"(.* )?(id|mrn)|index|row ?(names?|num|number)?|record|obs|unnamed .*")
_SERIAL_NAME = re.compile(r"(.* )?(no|nr|num|number|seq|serial|key|case|patient|subject|#)")
_MEASUREMENT_NAME = re.compile(r"(.* )?(age|years?|weight|height|dose|score)( .*)?")


def _words(name: str) -> str:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


def counts_rows(name: str, column: Any, notation: Notation) -> bool:
    """Say whether a column's first chunk is whole numbers that name rows rather than measure."""
    numbers = _whole_numbers(name, column, notation)
    if numbers is None:
        return False
    words, steps = _words(name), np.diff(np.sort(numbers))
    ties = int((steps == 0).sum())
    if _ID_NAME.fullmatch(words):
        return ties == 0 or (len(numbers) >= _FEWEST_ROWS and 2 * ties <= len(numbers))
    if ties or len(numbers) < _FEWEST_ROWS:
        return False
    rises = np.diff(numbers) > 0
    in_order = bool(rises.all() or not rises.any())
    if in_order and _SERIAL_NAME.fullmatch(words):
        return True
    if _MEASUREMENT_NAME.fullmatch(words):
        return False
    if in_order and steps.max() == 1:
        return True
    return int((steps == steps.min()).sum()) >= _NEIGHBOURS_BEYOND_CHANCE


def _whole_numbers(name: str, column: Any, notation: Notation) -> NDArray[Any] | None:
    """Return a column's values, if they are whole numbers and nearly every row has one."""
    if not isinstance(column, list) and pa.types.is_decimal(column.type):
        column = column.cast(pa.string())
    start = notation.quick_numbers(column[:100])  # which rules most columns out
    numbers = None if start is None or (start % 1 > 0).any() else notation.quick_numbers(column)
    if numbers is None or (numbers % 1 > 0).any():
        return None
    numbers = numbers[~np.isnan(numbers)]
    if len(numbers) < max(0.9 * len(column), 2):
        return None
    if abs(numbers).max() < EXACT_FLOATS:
        return numbers
    texts = map(str, cells_of(distinct_cells(name, column)))
    exact = [int(text) for text in texts if text.isdecimal()]
    return np.array(exact, object) if len(exact) == len(numbers) else None


def repeats_patients(name: str, column: Any) -> bool:
    """Say whether a column holds patients' ids, of which some have several rows."""
    if not names_patients(name):
        return False
    cells = distinct_cells(name, column)
    return are_visits(len(cells.values), int((cells.indices >= 0).sum()))


def names_rows(name: str, column: Any, notation: Notation) -> bool:
    """Say whether a column is R's row names or pandas' index: no header, and no value twice."""
    if not name.startswith(UNNAMED):
        return False
    cells = distinct_cells(name, column)
    numbers = [notation.number(cell) for cell in cells.values]
    return len(cells.values) == len(column) and all(n is None or n % 1 == 0 for n in numbers)
