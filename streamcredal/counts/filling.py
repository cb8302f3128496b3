"""Counting many records' numbers into their features' cells at once."""

from functools import partial
from itertools import chain
from typing import Protocol

import numpy as np

from streamcredal.counts.declarations import Declarations
from streamcredal.counts.threads import by_shares
from streamcredal.kernels.sorted_cells import Strays, add_strays, count_in_open_cells
from streamcredal.kernels.table import Batch, CountTable
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import NO_LABEL

_SORTED_AT_ONCE = 2**16  # numbers, which then stay in the processor's cache


class CellOwner(Protocol):
    table: CountTable
    declarations: Declarations

    def make_room_for_cells(self, needed: int) -> None: ...


def fill_cells(counts: CellOwner, batch: Batch, start: int, stop: int) -> None:
    """Count the labelled records from `start` to `stop`, making room for cells as they need it."""
    numeric = np.flatnonzero(counts.table.features["numeric"])
    if not len(numeric) or (batch.labels[start:stop] == NO_LABEL).all():
        return
    # Sparse keys take their room from one pool, which threads cannot share.
    size = 0 if counts.declarations.absent_is_zero else len(numeric) * (stop - start)
    shares = by_shares(partial(_fill, counts.table, batch, start, stop), numeric, size)
    for strays, orders, first in chain.from_iterable(shares):
        done, needed = add_strays(counts.table, strays, orders, first)
        while needed:
            counts.make_room_for_cells(needed)
            done, needed = add_strays(counts.table, strays, orders, done)


def _fill(
    table: CountTable, batch: Batch, start: int, stop: int, share: Ints
) -> list[tuple[Strays, Ints, int]]:
    """Fill some features' cells. Return the strays that had no room, and their first such row."""
    at_once, left = 1 + _SORTED_AT_ONCE // (stop - start), []
    for first in range(0, len(share), at_once):
        features = share[first : first + at_once]
        shape = len(features), stop - start
        strays = Strays(features, np.empty(shape), np.empty(shape, np.int64))
        if most := count_in_open_cells(table, batch, start, strays):
            orders = strays.values[:, :most].argsort(axis=1)
            done, needed = add_strays(table, strays, orders, 0)
            if needed:
                left.append((strays, orders, done))
    return left
