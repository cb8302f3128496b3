"""Records' weights, each of which is a number of times that its record is repeated."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from streamcredal.errors import MAX_WEIGHT, InputError
from streamcredal.kernels.table import Batch
from streamcredal.schema.arrays import Ints
from streamcredal.schema.values import plain

_VALUES_AT_ONCE = 2**20


def times_of(w: Any) -> int:
    """Return a weight as an integer, or say why it is not one that can be counted."""
    number = plain(w)
    if isinstance(number, int | float) and 0 <= number <= MAX_WEIGHT:
        if number == int(number):
            return int(number)
        raise InputError(
            "the weight w is fractional, but it counts records and so must be a whole number; "
            "to make a class matter more, give it a cost in `costs`",
            "invalid_weight",
        )
    raise InputError(
        f"the weight w must be a whole number from 0 to {MAX_WEIGHT:,}", "invalid_weight"
    )


def times_of_rows(w: Any, rows: int) -> Ints:
    """Return each row's weight, given one for each or one for all."""
    weights = np.asarray(w, object)
    if weights.ndim == 0:
        return np.full(rows, times_of(w))
    if weights.shape != (rows,):
        raise InputError(f"w must hold one weight for each of the {rows:,} rows", "invalid_weight")
    return np.array([times_of(weight) for weight in weights.tolist()], np.int64)


def repeated(batch: Batch, times: Ints) -> Iterator[Batch]:
    """Repeat each record, in batches small enough that large weights take no more memory."""
    ends, total = np.cumsum(times), int(times.sum())
    size = 1 + _VALUES_AT_ONCE // (1 + len(batch.rows))
    for start in range(0, total, size):
        yield batch.take(ends.searchsorted(np.arange(start, min(start + size, total)), "right"))
