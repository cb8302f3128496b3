"""Records that were learnt one at a time, and whose numbers have yet to reach the cells.

Answers do not read the cells, and many numbers go into them much faster than one at a time.
"""

import threading

import numpy as np

from streamcredal.counts.filling import CellOwner, fill_cells
from streamcredal.kernels.table import Batch

_MOST_RECORDS, _MOST_VALUES = 4096, 2**21
_CLEARING = threading.RLock()  # several threads may ask one model for next tests at once


class Backlog:
    """Whatever reads the cells must clear it first.

    Attributes
    ----------
    room
        How many more records may be learnt before it must be reopened.
    is_bypassed
        Whether numbers go straight to the cells. They do once it is interrupted, and when the
        model is near its limit of size, so that the record which would pass it is the one refused.
    """

    def __init__(self) -> None:
        self.records: list[bytes] = []
        self.labels: list[int] = []  # apart, since pairs would keep the garbage collector busy
        self.room, self.is_bypassed = 0, True

    def reopen(self, counts: CellOwner) -> None:
        self.clear_into(counts)
        self.room = min(_MOST_RECORDS, 1 + _MOST_VALUES // max(len(counts.table.features), 1))

    def close(self, counts: CellOwner) -> None:
        """Clear it before the counts grow, since its room was allowed for at their old size."""
        self.clear_into(counts)
        self.room = 0

    def interrupt(self, counts: CellOwner) -> None:
        """Clear it for a caller that may come after every record, which it would only slow down."""
        self.is_bypassed |= bool(self.records)
        self.clear_into(counts)

    def clear_into(self, counts: CellOwner) -> None:
        with _CLEARING:
            if self.records:
                rows, labels, self.records, self.labels = self.records, self.labels, [], []
                by_record = np.frombuffer(b"".join(rows)).reshape(len(rows), -1)
                fill_cells(counts, Batch(by_record.T.copy(), np.array(labels)), 0, len(rows))
