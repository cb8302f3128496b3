"""A table taken apart into columns: the form in which frames and files reach a model."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from streamcredal.errors import InputError
from streamcredal.schema.arrays import Bools, Floats, Ints


class Factors(NamedTuple):
    """A column as its distinct values and each row's index among them; −1 is a null."""

    values: list[Any]
    indices: NDArray[Any]

    def take(self, rows: Ints) -> "Factors":
        return Factors(self.values, self.indices[rows])

    def used(self, rows: Bools | None) -> list[Any]:
        """Return the values that occur in `rows`, or in any row."""
        if rows is None:
            return self.values
        occurs = np.zeros(len(self.values) + 1, np.bool_)
        occurs[self.indices[rows]] = True
        return [self.values[i] for i in np.flatnonzero(occurs[:-1])]


Column = Factors | Floats


def cells_of(column: Column) -> list[Any]:
    """Return a column row by row, with None for what is missing."""
    if isinstance(column, Factors):
        cells = np.fromiter([*column.values, None], object)[column.indices]
    else:
        cells = np.where(np.isnan(column), None, column)  # type: ignore[call-overload]
    return cells.tolist()  # type: ignore[no-any-return]


class Columns(NamedTuple):
    """Named columns of one length."""

    columns: Mapping[Any, Column]
    length: int

    def take(self, rows: Ints) -> "Columns":
        return Columns(
            {name: column.take(rows) for name, column in self.columns.items()}, len(rows)
        )


def arrow_factors(array: Any) -> Factors:
    if hasattr(array, "dictionary"):  # its dictionary may hold unused values, in any order
        inner = arrow_factors(array.indices)
        dictionary = array.dictionary.to_pylist()
        return Factors([dictionary[i] for i in inner.values], inner.indices)
    if array.null_count == len(array):
        return Factors([], np.full(len(array), -1))
    encoded = array.dictionary_encode()
    return Factors(encoded.dictionary.to_pylist(), arrow_numbers(encoded.indices, np.int32, -1))


def arrow_numbers(array: Any, dtype: type, null: float) -> NDArray[Any]:
    """Copy an Arrow array's buffers; its own `to_numpy` would spend 0.3 s importing pandas."""
    validity, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    numbers: NDArray[Any] = np.frombuffer(data, dtype, rows.stop)[rows]
    if not array.null_count:
        return numbers
    valid = np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows]
    return np.where(valid.view(np.bool_), numbers, dtype(null))


def factors_of_objects(name: Hashable, objects: Iterable[Any]) -> Factors:
    """Split Python objects into their distinct values, in order of appearance."""
    places = defaultdict[Any, int](count().__next__)  # a new value takes the next number
    try:
        indices = np.fromiter(map(places.__getitem__, objects), np.int64)
    except TypeError:
        raise InputError(
            f"column {name!r} holds lists or other collections, not single values", "invalid_value"
        ) from None
    return Factors(list(places), indices)
