"""Counting many records' numbers into their features' cells at once."""

import threading
from functools import partial
from itertools import chain
from typing import TYPE_CHECKING

import numpy as np

from streamcredal.counts.declarations import Growth
from streamcredal.counts.threads import by_shares
from streamcredal.kernels.sorted_cells import Strays, add_strays, count_in_open_cells
from streamcredal.kernels.table import Batch, CountTable
from streamcredal.schema.arrays import Ints
from streamcredal.schema.labels import NO_LABEL

if TYPE_CHECKING:
    from streamcredal.counts.counts import Counts

_SORTED_AT_ONCE = 2**16  # numbers, which then stay in the processor's cache
_BACKLOG_RECORDS, _BACKLOG_VALUES = 4096, 2**21
_CLEARING = threading.RLock()  # several threads may ask one model for next tests at once


def fill_cells(counts: "Counts", batch: Batch, start: int, stop: int) -> None:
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


class Backlog:
    """Records that were learnt one at a time, and whose numbers have yet to reach the cells.

    Answers do not read the cells, and many numbers go into them much faster than one at a time.

    Attributes
    ----------
    room
        How many more records may be learnt before it must be opened again.
    is_bypassed
        Whether numbers go straight to the cells. They do when the model is near its limit of
        size, so that the record which would pass the limit is the one that is refused.
    """

    def __init__(self) -> None:
        self.records: list[tuple[bytes, int]] = []
        self.room, self.is_bypassed = 0, True

    def open(self, counts: "Counts") -> None:
        self.clear_into(counts)
        self.room = min(_BACKLOG_RECORDS, 1 + _BACKLOG_VALUES // max(len(counts.positions), 1))
        at_worst = counts.most_cells + (counts.window.size if counts.window else self.room)
        has_cells = len(counts.table.cell_shifts) > 0
        self.is_bypassed = not (has_cells and counts.cells_fit(Growth(), at_worst))

    def close(self, counts: "Counts") -> None:
        """Clear it before the counts grow, since its room was worked out for their old size."""
        self.clear_into(counts)
        self.room = 0

    def clear_into(self, counts: "Counts") -> None:
        with _CLEARING:
            if self.records:
                (rows, labels), self.records = zip(*self.records, strict=True), []
                by_record = np.frombuffer(b"".join(rows)).reshape(len(rows), -1)
                fill_cells(counts, Batch(by_record.T.copy(), np.array(labels)), 0, len(rows))
